"""The recordings' files: downloaded from their sources, or taken from a folder that holds them."""

from pathlib import Path, PurePosixPath

import pooch
import yaml

_SOURCES = yaml.safe_load(Path(__file__).with_name("sources.yaml").read_text(encoding="utf-8"))
HOST = "https://raw.githubusercontent.com"
FILES = {
    name: ("{repository}/{commit}/{folder}/".format(**source) + PurePosixPath(name).name, sha256)
    for source in _SOURCES
    for name, sha256 in source["files"].items()
}
"""Each file's path at the host, and its hash."""


def fetch(name: str, folder: Path | None) -> Path:
    """A given folder is only read. Without one, the file is kept in the user's cache."""
    path, sha256 = FILES[name]
    if folder is None:
        cache = pooch.os_cache("palrnn") / "measured" / name
        return Path(pooch.retrieve(f"{HOST}/{path}", sha256, cache.name, cache.parent))
    if pooch.file_hash(folder / name) != sha256:
        raise ValueError(f"{folder / name} differs from {HOST}/{path}")
    return folder / name
