"""The website's SQLite file: its schema, its versions and their migrations."""
