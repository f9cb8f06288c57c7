"""Which question to ask next, and what asking buys."""
