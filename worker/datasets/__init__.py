"""Data sets: from what users pack to the archive that training reads."""
