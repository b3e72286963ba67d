"""Reads one text or one call's arguments into typed findings. It keeps no state."""
