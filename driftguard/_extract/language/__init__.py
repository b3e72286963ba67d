"""What sentences ask for and rule out."""
