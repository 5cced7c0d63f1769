"""Trained models, and which of them the API answers with."""
