"""Work that spans several packages: erasure, backup, renaming, the worker and the demo."""
