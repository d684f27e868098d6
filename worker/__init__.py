"""What happens to work: records, files, queues and job processes. Knows nothing of HTTP."""
