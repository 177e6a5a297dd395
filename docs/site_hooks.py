"""MkDocs hooks: files that pages link to outside docs/, and the help of each command."""

import re
from pathlib import Path

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from palrnn.cli.main import app

_CHECKOUT = Path(__file__).parents[1]
_OUTSIDE_LINK = re.compile(r"\]\(\.\./([^)#]+)")


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Such a link is written for the repository's view, so the site needs a copy of its target."""
    pages = files.documentation_pages()
    for path in {path for page in pages for path in _OUTSIDE_LINK.findall(page.content_string)}:
        if (_CHECKOUT / path).is_file():
            files.append(File(path, str(_CHECKOUT), config.site_dir, config.use_directory_urls))


def on_page_markdown(markdown: str, **_: object) -> str:
    return _OUTSIDE_LINK.sub(r"](\1", markdown).replace("<!-- commands -->", _commands())


def _commands() -> str:
    group = typer.main.get_command(app)
    top = group.context_class(group, info_name="palrnn", terminal_width=80)
    sections = []
    for name, command in group.commands.items():
        text = command.get_help(command.context_class(command, top, name))
        sections.append(f"## {name}\n\n```text\n{text}\n```")
    return "\n\n".join(sections)
