"""From a file to a table, to coded responses, to distinct patterns."""
