"""Phone recognition and forced alignment."""
