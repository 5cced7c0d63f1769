"""Annotations of several tiers (TextGrid, ELAN, RTTM), and whose speech each tier holds."""
