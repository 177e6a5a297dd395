"""The folder in which an interrupted call leaves its work."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from palrnn.api.arguments import PathLike
from palrnn.api.save_model import save_model
from palrnn.cache import Workspace
from palrnn.data.preparation import Prepared
from palrnn.model.file import load_model
from palrnn.model.model import Model
from palrnn.paper.forcing.train import Run
from palrnn.paper.stages import Fitted
from palrnn.settings.itf import ITFSettings
from palrnn.support.checkpoint import Checkpoints
from palrnn.support.devices import device_for
from palrnn.support.migrations import finished_training

logger = logging.getLogger(__name__)


def workspace(device: str, checkpoints: PathLike | None) -> Workspace:
    folder = None if checkpoints is None else Path(checkpoints)
    return Workspace(device_for(device), folder, Checkpoints(folder))


def finish(work: Workspace, model: Model, out: Path | None) -> None:
    """The checkpoints go only once the model is safe."""
    if out:
        save_model(model, out)
    work.clear()


def stored_training(
    data: Prepared, runs: Sequence[Run], settings: ITFSettings, work: Workspace
) -> list[Fitted]:
    """The runs of a fit that an earlier release left between training and calibration, if any."""
    plain = list(map(asdict, runs))
    found = work.folder and finished_training(work.folder, data.train, plain, settings, work.device)
    if not found:
        return []
    marker, paths = found
    logger.info("Resuming from the checkpoint %s: training had finished", marker)
    work.files.extend([marker, *paths])
    return [
        Fitted(run.tau, run.seed, "trained", data.stamp(load_model(path)))
        if path.exists()
        else Fitted(run.tau, run.seed, "diverged", None)
        for run, path in zip(runs, paths, strict=True)
    ]
