"""Long-running work, done by a huey worker and tracked in the `jobs` table."""
