"""Zorse beside other runtimes, through each of its interfaces."""
