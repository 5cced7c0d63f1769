"""Decoding audio files."""
