"""What every route shares: the guard, dependencies, errors, pages and pagination."""
