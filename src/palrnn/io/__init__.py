"""Reading recordings from files and from objects in memory."""
