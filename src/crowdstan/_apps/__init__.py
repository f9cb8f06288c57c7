"""The command line, the website and the HTML reports."""
