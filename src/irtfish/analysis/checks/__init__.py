"""Checks of whether a model fits, judged against data replicated from it."""
