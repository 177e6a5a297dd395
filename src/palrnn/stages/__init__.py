"""One function for each workflow rule: files in, files out."""
