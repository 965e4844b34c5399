"""Rows, from wherever users keep them."""

from squarely.sources.opening import is_table, open_source, series_column

__all__ = ["is_table", "open_source", "series_column"]
