"""Reading users' pronunciation lexicons."""
