"""Score normalisation, calibration, fusion, metrics and intervals."""
