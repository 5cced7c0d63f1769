"""Comparisons of uploaded tables: judgements that another tool collected, and scores."""
