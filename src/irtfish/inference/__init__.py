"""From a model and a data set to posterior draws that can be trusted."""
