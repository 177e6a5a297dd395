"""A model's sensor in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from palrnn.data.series import default_labels
from palrnn.model.disturbance import Colour, Drift, Hum
from palrnn.model.model import Model
from palrnn.results.summary import first_few
from palrnn.support.arrays import AnyArray, ByChannel

_POWERS = {0.0: "the logarithm of", 0.5: "the square root of", 1.0: "no negative values in"}


def sensor_words(model: Model) -> tuple[str, ...]:
    """Sizes are shares of a channel's standard deviation, for the channel that has most."""
    own, meta, words = model.sensor.disturbance, model.metadata, []
    if meta.substeps:
        words.append(f"uneven times, in substeps of {meta.dt:g} {meta.time_unit}".strip())
    labels = np.array(meta.channels or default_labels(model.n_channels))
    powers = np.where(model.transform.applies, model.transform.power, np.nan)
    if (dispersion := model.count_dispersion) is not None:
        words.append(_counts(dispersion, labels, bool(model.population)))
    for power in np.unique(powers[model.transform.applies]):
        if power == 1 and dispersion is not None:
            continue
        name = _POWERS.get(power, f"the power {power:g} of")
        words.append(f"{name} {first_few(labels[powers == power])}")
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


def _counts(dispersion: ByChannel, labels: AnyArray, is_population: bool) -> str:
    rates = " with log-linear rates" * is_population
    if not dispersion.any():
        return f"Poisson counts{rates}"
    if dispersion.all():
        return f"negative binomial counts{rates}"
    return f"counts{rates}, negative binomial in {first_few(labels[dispersion > 0])}"


def sensor_line(words: Sequence[str]) -> Iterator[str]:
    if words:
        yield f"Sensor: {'; '.join(words)}."
