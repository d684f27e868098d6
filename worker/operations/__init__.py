"""Short work that someone waits on, run in child processes."""
