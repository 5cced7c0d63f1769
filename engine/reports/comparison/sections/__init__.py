"""The sections of a comparison's report: its statistics as tables and plots, with captions."""
