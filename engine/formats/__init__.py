"""Readers and writers of audio, tables, annotations, lexicons and model files."""
