"""Linear regression that is exact and fast."""
