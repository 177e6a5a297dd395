"""Every setting, declared once. Imports stay light: the Snakefile and --help load these."""
