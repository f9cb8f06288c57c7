"""The one encoding of votes, the protocols of a model's parts, and coordinate ascent."""
