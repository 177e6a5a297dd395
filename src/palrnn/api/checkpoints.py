"""The folder in which an interrupted call leaves its work."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from palrnn.api.arguments import PathLike
from palrnn.api.save_model import save_model
from palrnn.models.model import Model
from palrnn.models.model_file import load_model
from palrnn.pipeline.making import Fitted
from palrnn.pipeline.workspace import Workspace
from palrnn.recordings.preparation import Prepared
from palrnn.settings.itf import ITFSettings
from palrnn.support.checkpoint import Checkpoints
from palrnn.support.devices import device_for
from palrnn.support.hashing import value_hash
from palrnn.support.revisions import revision_names
from palrnn.training.itf import Run

logger = logging.getLogger(__name__)


def workspace(device: str, checkpoints: PathLike | None) -> Workspace:
    folder = None if checkpoints is None else Path(checkpoints)
    return Workspace(device_for(device), folder, Checkpoints(folder))


def finish(work: Workspace, model: Model, out: Path | None) -> None:
    """The checkpoints go only once the model is safe."""
    if out:
        save_model(model, out)
    work.clear()


def trained_by_0_1(
    data: Prepared, runs: Sequence[Run], settings: ITFSettings, work: Workspace
) -> list[Fitted]:
    """The runs of a fit that release 0.1.0 left between training and calibration, if any."""
    for name in revision_names("training", 1) if work.folder else []:
        identity = (list(map(asdict, runs)), settings.model_dump(), name)
        stem = f"{work.folder}/trained-{value_hash(*data.train, identity, work.device)}"
        if (marker := Path(f"{stem}.done")).exists():
            logger.info("Resuming from the checkpoint %s: training had finished", marker)
            paths = [Path(f"{stem}-{number}.npz") for number in range(len(runs))]
            work.files.extend([marker, *paths])
            return [
                Fitted(run.tau, run.seed, "trained", data.stamp(load_model(path)))
                if path.exists()
                else Fitted(run.tau, run.seed, "diverged", None)
                for run, path in zip(runs, paths, strict=True)
            ]
    return []
