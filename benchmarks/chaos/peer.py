"""The largest exponent by nolds, whose settings are chosen on the development systems.

nolds reads one channel, and its time and memory grow with the square of the length. A flow is
averaged in blocks, by its true period, which also takes out some of the noise.
"""

import warnings
from itertools import product
from typing import Any

import numpy as np

from benchmarks.chaos.cases import Case
from palrnn.support.arrays import ByTime, Values

ROWS_PER_PERIOD = 100
_MOST_POINTS = 4_000
# Points per period, dimension and lag; then the first and last point of the line that is fitted.
_EMBEDDINGS = {"flows": [(25, 6, 3), (12, 5, 2), (12, 10, 1)]}
_EMBEDDINGS["maps"] = [(0, dimension, 1) for dimension in (2, 3, 5)]
_LINES = {
    "flows": [(first, first + more) for first, more in product((0, 3, 6, 12), (6, 12, 24, 36, 60))],
    "maps": [(first, first + more) for first, more in product((0, 1, 2), (2, 3, 5, 8))],
}
# Points per period, dimension of the embedding, and that of the Jacobians.
_JACOBIANS = {
    "flows": [(12, 7, 3), (6, 5, 3), (3, 3, 3)],
    "maps": [(0, 2, 2), (0, 3, 3), (0, 5, 3)],
}


def estimates(case: Case, values: Values, only: dict[str, str] | None = None) -> dict[str, Any]:
    """Each method's exponent per row under each setting, or under the one that `only` names."""
    import nolds

    def wanted(method: str, setting: tuple[int, ...]) -> bool:
        return only is None or only[method].startswith(str(setting))

    found: dict[str, dict[str, float]] = {"rosenstein": {}, "eckmann": {}}
    warnings.simplefilter("ignore", RuntimeWarning)
    for setting in filter(lambda one: wanted("rosenstein", one), _EMBEDDINGS[case.family]):
        points, dimension, lag = setting
        series, step = _thinned(case, values, points)
        longest = max(last for _, last in _LINES[case.family])
        _, (times, curve, _) = nolds.lyap_r(
            series,
            dimension,
            lag,
            max(points, 1),
            trajectory_len=longest,
            fit="poly",
            debug_data=True,
        )
        for first, last in _LINES[case.family]:
            slope = np.polyfit(times[first:last], curve[first:last], 1)[0]
            found["rosenstein"][f"{setting} {first}-{last}"] = slope / step
    for setting in filter(lambda one: wanted("eckmann", one), _JACOBIANS[case.family]):
        series, step = _thinned(case, values, setting[0])
        spectrum = nolds.lyap_e(series, *setting[1:], min_nb=30, min_tsep=setting[0])
        found["eckmann"][str(setting)] = float(spectrum.max()) / step
    return found


def best_settings(rows: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    """For flows and for maps, each method's setting with the least median relative error."""

    def best(family: str, method: str) -> str:
        own = [row for row in rows if row["family"] == family]

        def error(setting: str) -> float:
            return float(np.median([abs(row[method][setting] / row["true"] - 1) for row in own]))

        return min(own[0][method], key=error)

    return {
        family: {method: best(family, method) for method in ("rosenstein", "eckmann")}
        for family in _LINES
    }


def _thinned(case: Case, values: Values, points: int) -> tuple[ByTime, int]:
    step = max(1, round(ROWS_PER_PERIOD / case.stride / points)) if points else 1
    count = min(len(values) // step, _MOST_POINTS)
    return values[: count * step, 0].reshape(count, step).mean(axis=1), step
