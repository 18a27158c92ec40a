"""Cores, signals, child processes, progress and safe writing. None of it is psychometrics."""
