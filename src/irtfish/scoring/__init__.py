"""Persons' scores, for a fit and for `irtfish score` alike."""
