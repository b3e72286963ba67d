"""The learned model: its states, its file, and how it is learned."""
