"""Copy a study's tables, figures, provenance and a few models to the folder that git keeps."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from palrnn.study.config import Study
from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path, write_text

MOST_BYTES = 15_000_000


def kept_bytes(files: Iterable[Path]) -> int:
    """The size of what git keeps. It ignores the PDFs, which `published_figures` redraws."""
    return sum(file.stat().st_size for file in files if file.suffix != ".pdf")


def check_publishable(study: Study, destination: Path) -> None:
    config = destination / "provenance" / "config.yaml"
    published = yaml.safe_load(config.read_bytes())["name"] if config.exists() else study.name
    if published != study.name and not study.replace_published:
        raise InputError(
            f"{destination} holds the study `{published}`, and this one is `{study.name}`. "
            "To replace it, add --config replace_published=true."
        )


def publish(
    files: Sequence[str], model_folders: Sequence[str], destination: Path, tau: int, seed: int
) -> None:
    copies = {destination / path.parent.name / path.name: path for path in map(Path, files)}
    for folder in map(Path, model_folders):
        for model in folder.glob(f"tau{tau}_seed{seed}_*.npz"):
            copies[destination / "models" / f"{folder.parents[1].name}_{model.name}"] = model
    if (size := kept_bytes(copies.values())) > MOST_BYTES:
        raise InputError(
            f"the results take {size / 1e6:.1f} MB, and {destination} is limited to "
            f"{MOST_BYTES / 1e6:.0f} MB. Nothing was copied. Leave parts out with `skip`."
        )
    for target, source in copies.items():
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
    # What an earlier study left would pass for part of this one. Other files are the user's.
    manifest = destination / "manifest.txt"
    earlier = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
    for path in set(destination.glob("*/*")) - set(copies):
        if path.relative_to(destination).as_posix() in earlier:
            path.unlink()
    names = sorted(target.relative_to(destination).as_posix() for target in copies)
    write_text(manifest, "".join(f"{name}\n" for name in names))
