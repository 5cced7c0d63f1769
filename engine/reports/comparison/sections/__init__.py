"""The statistics of comparison.json as tables and plots, each with a note on how to read it."""
