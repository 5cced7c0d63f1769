"""A study's design: its settings, as a study file and as the editor's form."""
