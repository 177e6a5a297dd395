"""`palrnn backtest`."""

from typing import Annotated, Any

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import FigureOut, ModelFile, Seed, setting
from palrnn.cli.output import Output, attributes
from palrnn.settings.evidence import BacktestSettings

_UNSEEN = "the rows after those that the model was fitted to, or 0.25"


@command("backtest", writes="figure")
def backtest(
    model: ModelFile,
    data: Any,
    out: FigureOut = None,
    horizon: Annotated[
        int | None, setting(BacktestSettings, "horizon", default="about two periods")
    ] = None,
    test: Annotated[float | None, setting(BacktestSettings, "test", default=_UNSEEN)] = None,
    origins: Annotated[int | None, setting(BacktestSettings, "origins")] = None,
    members: Annotated[int | None, setting(BacktestSettings, "members")] = None,
    seed: Seed = 0,
) -> Output:
    """Score forecasts of the end of DATA, beside persistence, a linear model and analogues.

    It gives the error, the CRPS and the coverage of the 90% band by lead time, and for a model with
    inputs the error of its free run. The baselines learn from the rows before the test part.
    """
    sizes = {"horizon": horizon, "origins": origins, "members": members}
    result = palrnn.backtest(model, data, test=test, seed=seed, out=out, **sizes)
    record = {"out": out, **attributes(result, "recording")}
    return Output(record, result.summary(), f"Wrote the figure to {out}." if out else "")
