"""What people touch: the API, the page and the command line. Never loads torch."""
