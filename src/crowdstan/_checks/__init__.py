"""Signs that a model doesn't suit its votes."""
