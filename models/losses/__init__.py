"""The terms of the translation objective, one file per constraint."""
