"""Linear classifiers on vectors, which several systems share."""
