"""Importing, speeding up and running trained networks."""
