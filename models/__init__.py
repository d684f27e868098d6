"""The science: images in, images out. Knows nothing of HTTP, SQL or queues."""
