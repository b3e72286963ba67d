"""Offline code that makes the default model. It is not part of the wheel."""
