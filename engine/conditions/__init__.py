"""Listening conditions: seeded, pure functions that take cues out of speech."""
