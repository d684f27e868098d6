"""The one training loop, with its data, schedule and checkpoints."""
