"""The recogniser that hears only pitch, loudness and timing."""
