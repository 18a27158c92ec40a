"""Pure NumPy on the probability table: scores, criteria and checks of fit."""
