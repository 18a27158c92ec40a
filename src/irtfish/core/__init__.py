"""The types that every other package shares. Nothing here reads or writes a file."""
