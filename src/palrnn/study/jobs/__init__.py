"""What the rules' scripts call."""
