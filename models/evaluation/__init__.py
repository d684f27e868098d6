"""Scores for a translation model. No network used here is ever part of a training loss."""

MIN_PICTURES = 4  # a side; an interval leaves some out, and a covariance needs the rest
MAX_PICTURES = 5000  # a side; distances cost the square of this
