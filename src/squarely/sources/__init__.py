"""Rows, from wherever users keep them."""
