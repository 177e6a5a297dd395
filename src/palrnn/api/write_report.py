"""`palrnn.write_report`: one HTML page on a model and a recording."""

from collections.abc import Callable
from functools import partial
from typing import Any

import palrnn
from palrnn.analysis.warning import ResultWarning
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, PathLike, as_model, writable
from palrnn.api.attractors import attractors_of
from palrnn.api.backtest import backtested
from palrnn.api.equations import equations_of
from palrnn.data.pairing import Pairing
from palrnn.fitting.equations.library import Wishes
from palrnn.results.result import Result
from palrnn.settings.evidence import BacktestSettings
from palrnn.support.written import record_written


def write_report(
    model: ModelLike,
    data: Data,
    out: PathLike,
    *,
    dt: float | None = None,
    title: str = "Model report",
    simplify: bool = False,
    seed: int = 0,
    **reading: Any,
) -> list[ResultWarning]:
    """Write one self-contained HTML page on a model and a recording.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        out: The file to write.
        dt: The time between rows, if neither the data nor the model gives it.
        title: The page's title.
        simplify: Whether to add the result of `simplify`, which takes up to twenty times a fit.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The warnings that the page shows.
    """
    out = writable(out)
    model = as_model(model)
    series = read_for(model, data, dt=dt, **reading)
    pair = Pairing.of(model, series)
    backtest = partial(backtested, model, series, BacktestSettings(), seed)
    parts: dict[str, Callable[[], Result]] = {
        "equations": partial(equations_of, pair, Wishes(), seed=seed),
        "attractors": partial(attractors_of, model, pair, seed=seed),
    }
    if simplify:
        parts["smallest network"] = partial(palrnn.simplify, model, seed=seed)
    from palrnn.report import page

    warnings = page.write_report(pair, backtest, out, parts=parts, seed=seed, title=title)
    record_written(out, "page")
    return warnings
