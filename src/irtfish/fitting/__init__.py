"""From data and options to a Fit."""
