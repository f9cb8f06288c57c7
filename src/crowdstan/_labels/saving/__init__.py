"""A fit's state to the contents of a saved file, and back."""
