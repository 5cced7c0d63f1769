"""Systems built on a Gaussian background model (chapter 5)."""
