"""Copy a study's tables, figures, provenance and a few models to the folder that git keeps."""

import shutil
from pathlib import Path

from palrnn.stages.job import Job
from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path, write_text

MOST_BYTES = 15_000_000
_FOLDERS = ("tables", "figures", "provenance", "models")


def run(job: Job, destination: Path, tau: int, seed: int) -> None:
    copies = {destination / p.relative_to(job.root): p for p in job.inputs if p.is_file()}
    for folder in filter(Path.is_dir, job.inputs):
        dataset = folder.relative_to(job.root / "models").parts[0]
        for model in folder.glob(f"tau{tau}_seed{seed}_*.npz"):
            copies[destination / "models" / f"{dataset}_{model.name}"] = model
    if (size := sum(source.stat().st_size for source in copies.values())) > MOST_BYTES:
        raise InputError(
            f"the results take {size / 1e6:.1f} MB, and {destination} is limited to "
            f"{MOST_BYTES / 1e6:.0f} MB. Nothing was copied. Leave parts out with `skip`."
        )
    for target, source in copies.items():
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
    # What an earlier study left would pass for part of this one.
    for path in (path for name in _FOLDERS for path in (destination / name).glob("*")):
        if path.is_file() and path not in copies:
            path.unlink()
    write_text(job.outputs[0], "".join(f"{target}\n" for target in sorted(copies)))
