"""Phone symbols, words and pronunciations."""
