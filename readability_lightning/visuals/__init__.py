"""Plots and progress bars, which training, scoring and reports share."""
