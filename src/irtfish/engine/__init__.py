"""From a model and a sample to posterior draws. The only package that runs CmdStan."""
