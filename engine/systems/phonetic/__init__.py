"""Systems that use phones: PRLM (chapter 4) and ACCDIST (chapter 10)."""
