"""The regression from the annotation model's evidence to the chance of each true class."""
