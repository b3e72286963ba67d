"""Questioning a model: its chains, their analysis, and a picture of each."""
