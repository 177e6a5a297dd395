"""What a model does when it runs freely."""
