"""The report of a comparison between listeners and machines."""
