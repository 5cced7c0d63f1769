"""A recording's features, alignment and encoding, and the scheduler that computes them."""
