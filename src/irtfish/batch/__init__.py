"""Run many fits from a plan, locally or through Slurm, and collect their results."""
