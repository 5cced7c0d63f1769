"""Reading TextGrids, ELAN files, RTTM and label files."""
