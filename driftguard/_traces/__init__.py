"""Recorded runs: reading them, and playing them to a session."""
