"""What the commands that write a model share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import palrnn
from palrnn.cli.options import setting
from palrnn.settings.data import PrepareSettings

logger = logging.getLogger(__name__)
Validation = Annotated[float | None, setting(PrepareSettings, "validation")]


def described(model: "palrnn.Model", out: Path) -> dict[str, Any]:
    from palrnn.data.preparation import model_labels

    return {
        "out": out,
        "latent": model.n_latent,
        "gated": model.n_gated,
        "channels": model_labels(model.metadata, model.n_channels),
        **{key: model.meta[key] for key in ("units", "inputs") if key in model.meta},
        "dt": model.meta.get("dt"),
        **{key: model.meta[key] for key in ("time_unit",) if key in model.meta},
    }


@contextmanager
def checkpoints_beside(out: Path) -> Iterator[Path]:
    """A folder beside `out`, which stays only while it holds something to resume from."""
    folder = out.with_name(f"{out.name}.checkpoints")
    try:
        yield folder
    except (KeyboardInterrupt, OSError):
        if any(folder.glob("[!.]*")):
            logger.info("Stopped. The same command resumes from %s", folder)
        raise
    else:
        if any(folder.glob("[!.]*")):
            logger.info("%s is kept but unused: it is for other data, settings or methods", folder)
    finally:
        with suppress(OSError):
            folder.rmdir()
