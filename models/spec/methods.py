"""The registry of methods. Routes, flags and per-method tests all follow from it."""

from models.spec import cycada, noise, translation

METHODS = translation.METHODS | cycada.METHODS | noise.METHODS
