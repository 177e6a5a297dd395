"""The one rich console, shared so that nested bars and log lines do not overwrite each other."""

from rich.console import Console

console = Console(stderr=True)
