"""`palrnn.write_report`: one HTML page on a model and a recording."""

from functools import partial
from typing import Any

from palrnn.analysis.warning import ResultWarning
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, PathLike, as_model, writable
from palrnn.api.backtest import backtested
from palrnn.data.pairing import Pairing
from palrnn.settings.evidence import BacktestSettings
from palrnn.support.written import record_written


def write_report(
    model: ModelLike,
    data: Data,
    out: PathLike,
    *,
    dt: float | None = None,
    title: str = "Model report",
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
    from palrnn.report import page

    warnings = page.write_report(pair, backtest, out, seed=seed, title=title)
    record_written(out, "page")
    return warnings
