"""What all routes share: the guard, dependencies, error replies, pages and pagination."""
