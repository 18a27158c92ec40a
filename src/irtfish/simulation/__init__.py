"""Draw responses from any model, through its own Stan file."""
