"""Takes a call's arguments apart: what it does, to whom, and with what."""
