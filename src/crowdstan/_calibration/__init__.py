"""The truth stage, from what labelers see to what is true."""
