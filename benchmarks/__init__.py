"""Measurements to run by hand, on an idle machine."""
