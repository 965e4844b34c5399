"""The text summary of each kind of result."""
