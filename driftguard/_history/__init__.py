"""What one session knows, and the facts about a call that follow from it."""
