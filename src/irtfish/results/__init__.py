"""The results of a fit: the Fit object, its files and its report."""
