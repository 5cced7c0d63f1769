"""Settings, the database, stored files, jobs, process pools and the web guard."""
