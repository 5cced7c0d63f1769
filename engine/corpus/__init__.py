"""Manifests and other sources of a corpus, its checks, and speaker-disjoint folds."""
