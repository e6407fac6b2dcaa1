"""Exported from the book's part "Other data"."""
