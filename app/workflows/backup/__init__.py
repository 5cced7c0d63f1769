"""Backup and restore. A backup is a zip of a data folder, with its database as SQLite."""
