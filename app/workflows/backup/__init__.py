"""Backups. One is a zip of a data folder whose database is SQLite, whatever the original was."""
