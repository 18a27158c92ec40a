"""The Fit, the Comparison, and their folders."""
