"""From recorded runs to a model file."""
