"""Models of how labelers answer."""
