"""Recipes, the preparation of a corpus, the trainer and the trained model."""
