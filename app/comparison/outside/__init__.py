"""Outside systems: recognisers that were run elsewhere on a study's exported clips."""
