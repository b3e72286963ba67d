"""What the guard works out about a call, a result or a request."""
