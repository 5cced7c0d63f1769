"""Giving a new name to a corpus, an experiment, a model, a study or an uploaded comparison."""
