"""Convolutions and norms for the CPU, in Numba. They take any picture size without compiling."""
