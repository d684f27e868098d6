"""Layers for CUDA, in Triton. PyTorch's own copy channels-last data into planes and back."""
