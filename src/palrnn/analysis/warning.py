"""The words of every warning about a model or its data: what is wrong, and what to try.

`checks` and `quality` decide when each applies.
"""

import logging
from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from typing import Self

from palrnn.data.series import listed
from palrnn.data.time_scale import FEWEST_PERIODS
from palrnn.model.labels import Setting, setting_words

logger = logging.getLogger(__name__)
FEW_ROWS = 1_000
_AGAIN = "Try another --seed or --method, a larger --budget, or a longer recording."


class WarningKind(StrEnum):
    """What a warning is about. Each kind equals its name in lower case."""

    OTHER_UNITS = auto()
    FAR_INPUTS = auto()
    MISSING_VALUES = auto()
    TRAINING_ROWS = auto()
    TOO_LITTLE_DATA = auto()
    DRIFT = auto()
    HIGH_FLOOR = auto()
    BLURRED_SPECTRUM = auto()
    DIVERGES = auto()
    DIVERGES_WITH_NOISE = auto()
    COMES_TO_REST = auto()
    PARTLY_CHAOTIC = auto()
    MISSES_PLACES = auto()
    OTHER_RHYTHM = auto()
    ONLY_LINEAR = auto()
    SMALL_ENSEMBLE = auto()
    UNIDENTIFIED = auto()
    TUNED_FOR_THE_WORSE = auto()
    OTHER_GATES = auto()
    LOST_VARIANCE = auto()
    TURNED_BACK = auto()
    FORECASTS_WORSE = auto()
    MISSES_TRANSIENTS = auto()
    UNSTEADY_EXPONENTS = auto()
    GLITCHES = auto()
    BUDGET_ENDED = auto()
    INPUTS_HELD = auto()
    UNEXPECTED_ROWS = auto()
    UNKNOWN_STATE = auto()
    MEMBERS_DIVERGED = auto()
    PART_SKIPPED = auto()
    OVERCONFIDENT = auto()
    PARTICLES_DEPLETED = auto()
    NO_CURVATURE_GAP = auto()
    NO_RECORDED_STATES = auto()
    UNSETTLED = auto()
    FAR_ATTRACTOR = auto()
    NOT_SIMPLIFIED = auto()


class ResultWarning(str):
    """A warning of a result. It is text, and has a `kind` for programs to test.

    Attributes:
        kind: What it is about, such as `"diverges"`.
        headline: What is wrong, in one sentence.
        advice: The details, and what to try.
    """

    kind: WarningKind
    headline: str
    advice: str

    def __new__(cls, kind: WarningKind, headline: str, advice: str) -> Self:
        self = super().__new__(cls, f"{headline} {advice}")
        self.kind, self.headline, self.advice = kind, headline, advice
        return self

    def __getnewargs__(self) -> tuple[WarningKind, str, str]:  # type: ignore[override]
        return self.kind, self.headline, self.advice


def once(warnings: Iterable[ResultWarning]) -> tuple[ResultWarning, ...]:
    """Without repeats of one headline."""
    firsts: dict[str, ResultWarning] = {}
    for one in warnings:
        firsts.setdefault(one.headline, one)
    return tuple(firsts.values())


def announced(warnings: Iterable[ResultWarning]) -> tuple[ResultWarning, ...]:
    """The `warnings` of a result. They are logged too, for callers who read only the numbers."""
    for one in (distinct := once(warnings)):
        logger.warning("%s", one)
    return distinct


# The data.


def other_units(
    name: str, others: int, offset: float, spread: float, is_scaled: bool
) -> ResultWarning:
    more = f" (and {others:,} more are far off)" if others else ""
    usual = "in training" if is_scaled else "in the model's own runs"
    remedy = "." if is_scaled else ", or import the model with --standardize."
    return ResultWarning(
        WarningKind.OTHER_UNITS,
        "The data seem to be in other units than the model's.",
        f"The channel {name!r} has {spread:.4g} times the scale that it has {usual}, and an offset "
        f"of {offset:.4g} standard deviations{more}. The scores then say nothing about the model. "
        f"Convert the units and remove any trend{remedy}",
    )


def other_unit_names(name: str, given: str, trained: str) -> ResultWarning:
    return ResultWarning(
        WarningKind.OTHER_UNITS,
        "The data seem to be in other units than the model's.",
        f"The channel {name!r} is in {given!r}, and was in {trained!r} in training. Nothing is "
        "converted.",
    )


def far_inputs(names: Sequence[str]) -> ResultWarning:
    return ResultWarning(
        WarningKind.FAR_INPUTS,
        "The inputs lie far outside their training range.",
        f"The model can only guess the effect of {listed(names)} there. Check the units.",
    )


def missing_values(
    seen: int, total: int, empty: Sequence[str], sparse: Sequence[str]
) -> ResultWarning:
    gaps = f"There is no value at all in {listed(empty)}. " if empty else ""
    gaps += f"Over half are missing in {listed(sparse)}. " if sparse else ""
    return ResultWarning(
        WarningKind.MISSING_VALUES,
        "Many values are missing.",
        f"{gaps}Only {seen:,} of {total:,} values can be scored, so the evidence per step "
        "cannot be compared with that of a complete recording. Spectra bridge gaps with straight "
        "lines.",
    )


def training_rows(share: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.TRAINING_ROWS,
        "These are training data.",
        f"The model was fitted to about {round(20 * share) / 20:.0%} of these rows, so the scores "
        "flatter it. Score it on held-out data.",
    )


def too_little_data(rows: int, periods: float) -> ResultWarning:
    needed = max(FEW_ROWS, rows * FEWEST_PERIODS / max(periods, 1e-3))
    cause, remedy = f": it has {rows:,} rows", "Record"
    if periods < FEWEST_PERIODS:
        cause = f", or it drifts: {rows:,} rows hold about {periods:,.0f} of its periods"
        remedy = "If it drifts, fit with --sensor drift. Otherwise record"
    return ResultWarning(
        WarningKind.TOO_LITTLE_DATA,
        "Too little data.",
        f"The recording is too short to judge an attractor by{cause}. A poor model can then score "
        f"like a good one. {remedy} at least {needed:,.0f} rows.",
    )


def drift(names: Sequence[str]) -> ResultWarning:
    return ResultWarning(
        WarningKind.DRIFT,
        "The recording drifts.",
        f"The level of {listed(names)} wanders over the whole recording, as in a random walk or a "
        "trend. Such data are not stationary and show no attractor, so a score near its floor says "
        "nothing. Fit with --sensor drift, or record for much longer.",
    )


def high_floor(part: str, floor: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.HIGH_FLOOR,
        f"The {part} is too short to judge the attractor.",
        f"Its two halves visit different places: they differ by a D_stsp of {floor:.1f}, so a "
        "score near that floor says little. Run `evaluate` on a longer recording.",
    )


def blurred_spectrum() -> ResultWarning:
    return ResultWarning(
        WarningKind.BLURRED_SPECTRUM,
        "Too little data to judge the spectrum.",
        "At this length, the smoothing of D_H is so wide that it blurs the main peak away, so a "
        "small D_H says little.",
    )


# The model.


def diverges(count: int, runs: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.DIVERGES,
        "The noise-free model diverges.",
        f"It grows without bound in {count} of {runs} free runs. Use it for short forecasts only. "
        + _AGAIN,
    )


def diverges_with_noise(count: int, runs: int, steps: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.DIVERGES_WITH_NOISE,
        "The noisy model diverges.",
        f"Noise throws {count} of {runs} runs of {steps:,} steps off the attractor, though the "
        "noise-free model stays bounded. Check any long series that you generate with noise.",
    )


def comes_to_rest(count: int, runs: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.COMES_TO_REST,
        "The model collapses to a fixed point.",
        f"Without noise it comes to rest in {count} of {runs} free runs. That is right only if the "
        f"system settles, or if noise keeps it moving. {_AGAIN}",
    )


def partly_chaotic() -> ResultWarning:
    return ResultWarning(
        WarningKind.PARTLY_CHAOTIC,
        "The model is not always chaotic.",
        "Some free runs stay chaotic and others end in regular motion, so the exponents depend on "
        "the start.",
    )


def misses_places(over_floor: float, is_denoised: bool, fits_with_noise: bool) -> ResultWarning:
    measure = "Without the noise, D_stsp" if is_denoised else "D_stsp"
    aside = "Runs with noise fit, so the system may need its noise to get there. "
    return ResultWarning(
        WarningKind.MISSES_PLACES,
        "Free runs miss places that the data visit.",
        f"{measure} is {over_floor:.1f} times its floor. {aside * fits_with_noise}{_AGAIN}",
    )


def other_rhythm(d_h: float, floor: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.OTHER_RHYTHM,
        "The model's rhythm differs from the data's.",
        f"D_H is {d_h:.2f}, and {floor:.2f} between the data's halves. "
        "If they drift, try --sensor drift.",
    )


def misses_transients(distance: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.MISSES_TRANSIENTS,
        "Runs from the trials' own starts go elsewhere than the trials.",
        f"In the usual trial their values are off by {distance:.1f} times its spread. {_AGAIN}",
    )


def never_settles() -> ResultWarning:
    return ResultWarning(
        WarningKind.MISSES_TRANSIENTS,
        "The recording dies down, and the model does not.",
        "Its long runs keep moving, which the data give no sign of. Record until the motion ends.",
    )


def no_zero_exponent(share: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.UNSTEADY_EXPONENTS,
        "The largest exponent is probably too high.",
        f"A flow has an exponent of zero, but the model's nearest is {share:.0%} of its largest.",
    )


def other_growth(tracked: float, free: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.UNSTEADY_EXPONENTS,
        "Errors grow faster along the recording than in free runs.",
        f"The largest exponent per step is {tracked:.2g} there, and {free:.2g} in the runs. The "
        "recording may be a chaotic transient, or the model may be less chaotic than the system.",
    )


def forecasts_worse(baseline: str, ratio: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.FORECASTS_WORSE,
        f"The model forecasts worse than {baseline}.",
        f"Its squared error on the last rows is {ratio:.2g} times as large. `backtest` has the "
        f"details. {_AGAIN}",
    )


def only_linear() -> ResultWarning:
    return ResultWarning(
        WarningKind.ONLY_LINEAR,
        "Nothing beyond a linear model was found.",
        "An autoregression predicts held-out rows as well as the model does. The recording may be "
        "noise, too short or sampled too coarsely, or the model may not suit it.",
    )


def small_ensemble(kept: int, lost: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.SMALL_ENSEMBLE,
        "Several refits failed.",
        f"The ensemble has {kept} models, since {lost} more diverged or predicted clearly worse. "
        "A longer recording would help.",
    )


def unidentified(numbers: Sequence[int]) -> ResultWarning:
    names = ", ".join(f"λ{number}" for number in numbers)
    return ResultWarning(
        WarningKind.UNIDENTIFIED,
        "The data do not identify every exponent.",
        f"They bound {names} from one side only. Noise hides how fast errors shrink, and hidden "
        "states add exponents of their own.",
    )


def tuned_for_the_worse(changes: Sequence[str]) -> ResultWarning:
    return ResultWarning(
        WarningKind.TUNED_FOR_THE_WORSE,
        "Fine-tuning made the model worse.",
        f"On the held-out part, {', and '.join(changes)}. Keep the model that you began with, "
        "unless `evaluate` on other data speaks for the new one.",
    )


def other_gates(given: int, best: int, errors: tuple[float, float]) -> ResultWarning:
    return ResultWarning(
        WarningKind.OTHER_GATES,
        "The number of gated units seems wrong.",
        f"Under teacher forcing, the mean squared error on the data is {errors[0]:.3g} with "
        f"{given} gated units, and {errors[1]:.3g} with {best}. Import it with --gated {best}.",
    )


# The search.


def lost_variance(share: float) -> ResultWarning:
    return ResultWarning(
        WarningKind.LOST_VARIANCE,
        f"The model's components leave out {share:.0%} of the channels' variance, beyond their "
        "white noise.",
        "That may be slow noise of each channel, or it may need more --states.",
    )


def glitches(count: int) -> ResultWarning:
    headline = "Some values leap far from their neighbours."
    return ResultWarning(
        WarningKind.GLITCHES, headline, f"They count as missing: {count:,} in all."
    )


def budget_ended() -> ResultWarning:
    headline = "The budget ended the fitting early."
    return ResultWarning(WarningKind.BUDGET_ENDED, headline, "A larger one may help.")


def turned_back(count: int, members: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.TURNED_BACK,
        "The model's runs often leave the plausible range.",
        f"The {members:,} runs did so {count:,} times, and went on from states within it. The "
        "forecast cannot follow a system that really leaves the range of its data.",
    )


# Attractors.


def inputs_held(means: Setting, remedy: str) -> ResultWarning:
    shown = {n: v if isinstance(v, str) else float(f"{v:.4g}") for n, v in means.items()}
    return ResultWarning(
        WarningKind.INPUTS_HELD,
        "The inputs are held at their training mean.",
        f"That is {setting_words(shown)}. For other values, use {remedy}.",
    )


def no_recorded_states() -> ResultWarning:
    return ResultWarning(
        WarningKind.NO_RECORDED_STATES,
        "The model keeps no states of its recording, so its own runs stand in for them.",
        "They may miss attractors that the data reach. Give the recording after the model.",
    )


def conditions_left_out(shown: int, count: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.PART_SKIPPED,
        f"Only {shown} of the {count} conditions are examined.",
        "Choose any other with --at.",
    )


def starts_diverge(lost: int, count: int, inputs: Setting) -> ResultWarning:
    return ResultWarning(
        WarningKind.DIVERGES,
        f"Runs from {lost} of {count} recorded states diverge{_at(inputs)}.",
        f"The model is wrong where they go. {_AGAIN}",
    )


def starts_unsettled(left: int, count: int, inputs: Setting) -> ResultWarning:
    return ResultWarning(
        WarningKind.UNSETTLED,
        f"Runs from {left} of {count} recorded states reach none of these attractors{_at(inputs)}.",
        "Transients may be very long, or the system may keep its energy and have no attractors.",
    )


def attractors_far(names: Sequence[str], inputs: Setting) -> ResultWarning:
    return ResultWarning(
        WarningKind.FAR_ATTRACTOR,
        f"The recording never comes near {', '.join(names[:12])}{_at(inputs)}.",
        "Out there the model only extrapolates, so the system need not have such an attractor.",
    )


def never_recorded(inputs: Setting) -> ResultWarning:
    return ResultWarning(
        WarningKind.FAR_INPUTS,
        f"Nothing was recorded{_at(inputs)}.",
        "The model only guesses there, however near its results lie to the recorded states.",
    )


def few_swept_values(name: str, count: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.FAR_INPUTS,
        f"The input {name!r} was recorded at only {count} values.",
        "Between them the model only guesses. A bifurcation diagram needs five or more.",
    )


def one_attractor_kept(count: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.PART_SKIPPED,
        f"The model has {count} attractors, and the network is taught only one.",
        "It is the most reached one that moves. `palrnn attractors` lists them all.",
    )


def not_simplified(gates: int) -> ResultWarning:
    return ResultWarning(
        WarningKind.NOT_SIMPLIFIED,
        "The network does not keep both the attractor and its largest exponent.",
        f"Try another --seed, or more than {gates} --gates.",
    )


def _at(inputs: Setting) -> str:
    return f" at {setting_words(inputs)}" if inputs else ""
