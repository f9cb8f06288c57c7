"""What a table's columns mean: by the user's options, a known export, or headers and profile."""
