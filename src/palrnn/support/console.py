"""The one rich console, shared so that nested bars and log lines do not overwrite each other."""

from typing import Any

from rich.console import Console
from rich.text import Text

from palrnn.support.text import visible


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(visible(text), **options)


console = _Console(stderr=True)
