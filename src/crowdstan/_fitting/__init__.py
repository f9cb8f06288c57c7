"""From votes to a fit. ``pipeline`` lists the steps."""
