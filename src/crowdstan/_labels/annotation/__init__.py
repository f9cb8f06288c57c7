"""The annotation model, in which votes are independent given the item's class."""
