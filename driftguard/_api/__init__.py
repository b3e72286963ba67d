"""What users call: `Session`, `Guard`, `@guarded` and the settings file."""
