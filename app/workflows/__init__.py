"""Work that spans several packages: erasure, backup, renaming and the demo."""
