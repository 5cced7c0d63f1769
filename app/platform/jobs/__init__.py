"""Long work, done by a huey worker and tracked in our own table."""
