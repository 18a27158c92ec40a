"""Put a fit on the scale of anchored items, and check that they still hold."""
