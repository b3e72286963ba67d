"""What other settings would have done to recorded runs."""
