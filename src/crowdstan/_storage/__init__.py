"""The saved file, and the migrations of saved files and of the website's store."""
