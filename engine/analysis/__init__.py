"""A recording's features, alignment and encoding, and the cache that keeps them."""
