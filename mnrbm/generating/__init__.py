"""Exported from the book's part "Generating"."""
