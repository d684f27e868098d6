"""The experiments of docs/comparison.md. Run them with `make compare`."""
