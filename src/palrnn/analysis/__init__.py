"""What a model does when it runs freely, and how that compares with a recording."""
