"""The built-in monitors. Each is a plugin like any other, and sees only `Step.facts`."""
