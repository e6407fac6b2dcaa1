"""Exported from the book's part "What groups are good for"."""
