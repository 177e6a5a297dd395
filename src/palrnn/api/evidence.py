"""`palrnn.evidence`: how well a model predicts each next row of a recording."""

from dataclasses import replace
from typing import Any

from palrnn.analysis.warning import announced
from palrnn.api import sample_sizes
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, as_model, checked
from palrnn.data.pairing import Pairing
from palrnn.data.population import refuse_other_than_counts
from palrnn.data.windows import Windows
from palrnn.paper.data_evidence import compared_evidence
from palrnn.results.evidence import DataEvidence
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.devices import device_for


def evidence(
    model: ModelLike,
    data: Data,
    *,
    window: int | None = None,
    windows: int | None = None,
    particles: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    device: str = "auto",
    **reading: Any,
) -> DataEvidence:
    """Estimate the log evidence, log p(data | model), with a particle filter.

    A model from the evidence fit has an extended Kalman filter instead. That draws nothing, so
    `particles`, `repeats` and `seed` have no effect, and the Monte Carlo error is 0.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        window: The number of steps in a window. The default is 200.
        windows: The most windows to score. They never overlap, and by default cover the data.
        particles: The number of particles in a filter. The default follows the problem's size.
        repeats: The number of independent filters on each window, which give the Monte Carlo
            error. The default follows the problem's size.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`. Only teacher forcing uses a GPU, so this runs on the CPU.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The log evidence in nats per time step, as a density over the data's own units or a
        probability of counts.
    """
    asked = checked(
        EvidenceSettings, window=window, windows=windows, particles=particles, repeats=repeats
    )
    model = as_model(model)
    device_for(device)
    pair = Pairing.of(model, series := read_for(model, data, **reading), drop_outliers=False)
    if model.count_dispersion is not None:
        refuse_other_than_counts(
            series.matching(model.metadata.channels, model.n_channels, "the model")
        )
    tiles = Windows(pair.channels.rows, asked.window).tile(windows)
    settings = sample_sizes.evidence_settings(model, tiles.shape[1], len(tiles), particles, repeats)
    result = compared_evidence(pair, tiles, settings, seed)
    return DataEvidence(**vars(replace(result, warnings=announced(result.warnings))))
