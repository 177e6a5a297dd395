"""One self-contained HTML page about a model and a recording."""

import base64
import io
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.resources import files
from itertools import cycle
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from palrnn.analysis.warning import ResultWarning
from palrnn.data.names import with_unit
from palrnn.data.pairing import Pairing
from palrnn.data.preparation import component_labels
from palrnn.inference.forecast import band_covers
from palrnn.model.labels import setting_words
from palrnn.report import plots, region_plots
from palrnn.report.findings import Findings, Parts, examine
from palrnn.report.warnings import warnings_of
from palrnn.results.backtest import Backtest
from palrnn.results.result import Result
from palrnn.results.summary import rate_unit, standings
from palrnn.settings.report import ReportSettings
from palrnn.support.files import write_text
from palrnn.support.plot_style import WEIGHTINGS, drawable, styled


def write_report(
    pair: Pairing,
    backtest: Callable[[], Backtest],
    out: str | Path,
    *,
    parts: Parts | None = None,
    seed: int = 0,
    title: str = "Model report",
    settings: ReportSettings | None = None,
) -> list[ResultWarning]:
    """Write the page, and return the warnings that it shows."""
    found = examine(pair, backtest, settings or ReportSettings(), seed, parts or {})
    write_text(out, render(found, _axis_names(pair), title, seed, pair.n_recorded))
    return list(warnings_of(found))


def _axis_names(pair: Pairing) -> Sequence[str]:
    if pair.model.O is not None:
        return component_labels(pair.model.n_observed)
    units = cycle(pair.units or [""])  # Delayed copies have the units of their channels.
    return list(map(with_unit, pair.labels, units))


def render(
    found: Findings, channels: Sequence[str], title: str, seed: int, recorded: int = 0
) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number=number, interval=interval)
    environment.filters.update(bits=lambda gates: "".join(f"{g:d}" for g in gates))
    template = files("palrnn.report").joinpath("page.html").read_text(encoding="utf-8")
    model, seen = found.model, np.isfinite(np.concatenate(found.trials))
    return environment.from_string(template).render(
        title=title,
        found=found,
        channels=channels,
        recorded=recorded,
        seed=seed,
        steps=len(seen),
        missing=1 - seen.mean(),
        covers=band_covers(model),
        sensor=found.sensor,
        most_channels=plots.MOST_CHANNELS,
        summaries={name: _as_markup(part) for name, part in found.parts.items()},
        setting_words=setting_words,
        rate_unit=rate_unit,
        standings=standings,
        warnings=warnings_of(found),
        images={name: _embed(figure) for name, figure in _figures(found, channels).items()},
        weightings=WEIGHTINGS,
        listed=region_plots.LABELLED_REGIONS,
        version=version("palrnn"),
    )


def number(value: float, error: float | None = None) -> str:
    """Three significant digits, or as many decimals as two digits of the standard error need."""
    if not np.isfinite(value):
        return "–"
    if error is None or not 1e-9 < error < np.inf:
        text = f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    elif (size := max(abs(value), error)) < 1e-3:
        power = int(np.floor(np.log10(size)))
        text = f"({number(value / 10**power, error / 10**power)})e{power}"
    else:
        decimals = max(0, 1 - int(np.floor(np.log10(error))))
        text = f"{value:,.{decimals}f} ± {error:,.{decimals}f}"
    return text.replace("-", "−")


def _as_markup(result: Result) -> Markup:
    """A summary escapes its own text."""
    return Markup(result.summary()._repr_html_())


def interval(ends: tuple[float | None, float | None]) -> str:
    low, high = ends
    return f"{'−∞' if low is None else number(low)} to {'∞' if high is None else number(high)}"


def _figures(found: Findings, channels: Sequence[str]) -> dict[str, Figure]:
    channels = [name if drawable(name) else f"channel {n}" for n, name in enumerate(channels, 1)]
    figures = {
        "attractors": plots.attractors(found, channels),
        "series": plots.series(found, channels),
        "spectra": plots.spectra(found, channels),
        "filtering": plots.filtering(found, channels),
        "bands": plots.forecast_bands(found, channels),
    }
    if found.backtest:
        figures["backtest"] = found.backtest.drawn(Figure())
    figures |= {f"part {name}": part.drawn(Figure()) for name, part in found.parts.items()}
    if found.regions and len(found.regions.values) > 1:
        figures["regions"] = region_plots.regions(found, channels)
    return figures


@styled
def _embed(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
