"""Erasing a speaker or a listener, and deleting a corpus, an experiment or a study."""
