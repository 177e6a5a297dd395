"""Reading recordings from files and from objects in memory, and writing series to files."""
