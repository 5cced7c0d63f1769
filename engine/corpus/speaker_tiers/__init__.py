"""Finding a recording's speaker, turns, words and phones in its annotation."""
