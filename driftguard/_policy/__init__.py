"""The one place that picks an action."""
