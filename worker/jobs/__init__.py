"""Long work: each attempt at a job runs in a process of its own."""
