"""The database, which is the truth about jobs, data sets and models."""
