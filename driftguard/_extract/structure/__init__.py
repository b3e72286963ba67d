"""Objects and documents as fields and free text."""
