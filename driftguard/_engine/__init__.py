"""From a call and a history to a verdict, and the plugins that are asked on the way."""
