"""Which attempts the forecast fit makes: first it finds the horizon, and then the size.

Runs of one and two periods come first. The horizon is then halved or doubled for as long as the
shortest or longest one so far forecasts best. At the best horizon follow a large model with more
updates, which suits clean recordings, and a small one and one with few updates, for noisy ones.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from palrnn.data.recording import Recording
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.forecast_fit import ForecastFitSettings

# Gates, and states in all. A model has at least half of those states beside its channels.
_SMALL, _USUAL, _LARGE = (24, 4), (64, 8), (96, 12)
_LONGEST, _SHORTEST, _HORIZONS_IN_A_TRIAL = 1_000, 2, 4
# The shortest and the longest horizon, in periods.
_REACH = (0.25, 8)
_PERIODS_SCORED, _DRIVEN_PERIODS_SCORED = 2, 8
_FEW_UPDATES, _MORE_UPDATES, _MOST_STEPS = 1_000, 10_000, 1_500_000
_TURN, _LARGEST_STEP = 6.0, 0.5


def scored_horizon(train: Recording) -> int:
    """A driven model is wanted for its long runs, in which small errors add up."""
    periods = _DRIVEN_PERIODS_SCORED if train.is_driven else _PERIODS_SCORED
    return min(round(periods * train.scale.period), 2 * _LONGEST)


def rounds(
    train: Recording, states: int | None, crps: Mapping[ForecastFitSettings, float]
) -> Iterator[list[ForecastFitSettings]]:
    """Attempts that may run at once. `crps` must hold their scores before the next round."""
    longest = min(_LONGEST, max(_SHORTEST, max(map(len, train.rows)) // _HORIZONS_IN_A_TRIAL))
    period = min(train.scale.period, longest / 2)

    def sized(horizon: float, size: tuple[int, int]) -> ForecastFitSettings:
        horizon = int(np.clip(round(horizon), _SHORTEST, longest))
        usual = min(max(size[1], train.n_channels + size[1] // 2), MAX_STATES)
        return ForecastFitSettings(
            horizon=horizon,
            history=max(horizon, round(period)),
            gates=size[0],
            states=max(states or usual, train.n_channels),
            step=min(_TURN / horizon, _LARGEST_STEP),
        )

    wanted = [period, 2 * period]
    while new := [
        one for one in dict.fromkeys(sized(H, _USUAL) for H in wanted) if one not in crps
    ]:
        yield new
        best, tried = min(crps, key=crps.__getitem__).horizon, [one.horizon for one in crps]
        wanted = [best / 2] * (best == min(tried)) + [2 * best] * (best == max(tried))
        wanted = [H for H in wanted if _REACH[0] <= H / period <= _REACH[1]]
    large = sized(best, _LARGE)
    updates = int(np.clip(_MOST_STEPS // best, large.updates, _MORE_UPDATES))
    brief = sized(best, _USUAL).model_copy(update={"updates": _FEW_UPDATES})
    yield [large.model_copy(update={"updates": updates}), sized(best, _SMALL), brief]
