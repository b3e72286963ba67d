"""Measures how well the guard detects, as rates with floors. See README.md in this folder."""
