"""A model's sensor in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from palrnn.model.disturbance import Colour, Drift, Hum
from palrnn.model.model import Model


def sensor_words(model: Model) -> tuple[str, ...]:
    """Sizes are shares of a channel's standard deviation, for the channel that has most."""
    own, meta, words = model.sensor.disturbance, model.metadata, []
    for part in own.parts if own else ():
        match part:
            case Colour():
                size = np.sqrt(part.first_covariances[:, 0, 0].max())
                words.append(f"coloured noise of {size:.0%}")
            case Drift():
                words.append("a drifting baseline")
            case Hum():
                unit = meta.time_unit if meta.dt else "steps"
                period = f"{part.period * (meta.dt or 1):.4g} {unit}".strip()
                words.append(f"hum or a season of {np.sqrt(part.power.max()):.0%}, every {period}")
    return tuple(words)


def sensor_line(words: Sequence[str]) -> Iterator[str]:
    if words:
        yield f"Sensor: {'; '.join(words)}."
