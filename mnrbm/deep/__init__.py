"""Exported from the book's part "Deep models"."""
