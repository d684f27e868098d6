"""Real files: large photos, scans, video and data sets."""
