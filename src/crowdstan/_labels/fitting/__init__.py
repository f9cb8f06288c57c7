"""From votes to a fit's state. ``pipeline`` lists the steps."""
