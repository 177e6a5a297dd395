"""What the public functions return, and how it is put into words, tables and figures."""
