"""Side information: the features, classifier and groups of the items, as tables and as arrays."""
