"""Errors, progress, array types, and the rules for names and numbers."""
