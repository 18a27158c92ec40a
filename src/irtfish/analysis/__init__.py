"""What follows from a probability table: criteria, checks, information and DIF."""
