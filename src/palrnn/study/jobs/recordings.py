"""The best model of a recording, its report, and its row in the table across recordings.

The work is done by the public functions, so a study gives what the commands give.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

import palrnn
from palrnn.data.preparation import split_with_inputs
from palrnn.data.recording import Recording
from palrnn.data.series import Origin, Series
from palrnn.data.uneven import evened
from palrnn.fitting.attempts import Problem
from palrnn.fitting.forcing import best_run
from palrnn.io.read import read_series
from palrnn.model.model import Model
from palrnn.results.fit import Fit
from palrnn.study.arms import ABLATION_PREFIX
from palrnn.study.job import Job, takes_params
from palrnn.study.job_files import Row
from palrnn.study.sources import RecordingSettings, SearchSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_OF_A_FIT = ("quality", "dynamics", "validation_evidence", "method", "tau", "seed")
_DISTANCES = [f"{name}{part}" for name in ("d_stsp", "d_h") for part in ("", "_se", "_floor")]
Chosen = tuple[Model, Row]
"""A model, and its `lyapunov`, `lyapunov_unit`, `warnings` and the entries of `_OF_A_FIT`."""


@takes_params
def search(
    job: Job, recording: RecordingSettings, settings: SearchSettings, revisions: dict[str, int]
) -> None:
    """`palrnn.fit` on all but the test part."""
    options: dict[str, Any] = {
        "validation": recording.validation / (1 - recording.test),
        "delays": None if recording.delays == 1 else recording.delays,
        "lag": None if recording.delays == 1 else recording.lag,
        "states": None if recording.states == "auto" else recording.states,
        **settings.model_dump(),
    }

    def fitted(known: Series) -> Chosen:
        def fit() -> list[Fit]:
            unfinished = job.root / "store" / "searches" / str(recording.name)
            with _warnings() as logged:
                found = palrnn.fit(known, **options, device="cpu", checkpoints=unfinished)
            warnings: Any = (*found.warnings, *logged)  # The cache keeps only their texts.
            return [replace(found, warnings=warnings, recording=None)]

        names = [known.channels, known.units, known.time_unit, known.dt]
        inputs = [known.inputs.trials, known.inputs.channels] if known.inputs else []
        data = [known.trials, inputs, names, revisions]
        (entry,) = job.work.compute("search", recording, [options, data], [()], fit)
        job.made["computations"].append({"dataset": recording.name, **entry.record})
        assert entry.model
        return entry.model, entry.result

    _conclude(job, recording, fitted, by_search=True)


@takes_params
def best_of_grid(job: Job, recording: RecordingSettings) -> None:
    """The choice that `palrnn.fit` makes among runs that were set up by hand."""

    def chosen(_: Series) -> Chosen:
        data, failures = job.data, [rows["failure"] for rows in job.earlier if "failure" in rows]
        # A baseline is its calibrated model with worse noise.
        runs = [
            run for run in job.fitted() if not run.arm.startswith(("baseline", ABLATION_PREFIX))
        ]
        if not any(run.model for run in runs):
            advice = "training diverged in every run. Try smaller `taus` or `training.first_rate`."
            raise InputError(failures[0] if failures else advice)
        run, found = best_run(Problem(data, job.work), runs, "dynamics")
        verdict = found.verdict
        return found.model, asdict(found.candidate) | {
            "method": run.arm,
            "dynamics": verdict.findings.status,
            "lyapunov": np.divide(verdict.exponents, data.dt or 1),
            "lyapunov_unit": "per unit time" if data.dt else "per step",
            "warnings": [*verdict.warnings, *(f"Not all was measured: {f}" for f in failures)],
        }

    _conclude(job, recording, chosen, by_search=False)


def hold_out(series: Series, share: float) -> tuple[Series, Series]:
    """The recording without its test part, and that part, cut where `prepare` cuts it."""
    inputs = series.inputs
    known, test = split_with_inputs(series.trials, inputs.trials if inputs else (), share)
    if not (known.rows and test.rows):
        raise InputError(f"the recording is too short to hold out {share:.0%} of it for testing")

    def part(rows: Recording, origins: tuple[Origin, ...]) -> Series:
        own = inputs and replace(inputs, trials=tuple(rows.inputs), origins=origins)
        values = tuple(rows.values)
        return replace(
            series, trials=values, origins=origins, inputs=own, times=(), trial_labels=()
        )

    of_test = tuple(Origin(f"trial {n + 1} of the test part") for n in range(len(test.rows)))
    return part(known, series.origins[: len(known.rows)]), part(test, of_test)


def _conclude(
    job: Job, recording: RecordingSettings, best: Callable[[Series], Chosen], by_search: bool
) -> None:
    folder, notes = Path(job.outputs.folder), []
    folder.mkdir(parents=True, exist_ok=True)
    row: Row = {"dataset": recording.name, "status": "failed", "files": "; ".join(recording.files)}
    with _warnings() as logged, _noting("No model"):
        series = read_series(recording.files, recording)
        row |= {"rows": series.steps, "channels": series.n_channels, "dt": series.dt}
        known, test = hold_out(evened(series) if by_search else series, recording.test)
        model, fit = best(known)
        palrnn.save_model(model, folder / "model.npz")
        states = model.dynamics.dimension
        row |= {name: fit[name] for name in (*_OF_A_FIT, "lyapunov_unit")}
        row |= {"status": "fitted", "states": states, **_exponents(fit["lyapunov"])}
        notes += fit["warnings"]
        row |= _test_scores(model, test, fit["seed"])
        with _noting("No report"):
            title = f"{recording.name}: the best model on the test part"
            notes += palrnn.write_report(model, test, folder / "report.html", title=title)
    for path in filter(Path.exists, (folder / "model.npz", folder / "report.html")):
        row[path.stem] = path.relative_to(job.root).as_posix()
    sentences = (" ".join(note.split()).rstrip(".") + "." for note in [*notes, *logged])
    job.add("recordings", None, row | {"warnings": " ".join(dict.fromkeys(sentences))})


def _test_scores(model: Model, test: Series, seed: int) -> Row:
    row: Row = {}
    with _noting("No evidence on the test part"):
        evidence = palrnn.evidence(model, test, seed=seed)
        row["log_evidence_per_step"] = evidence.log_evidence_per_step
        row["log_evidence_se"] = evidence.window_standard_error
    with _noting("No scores of free runs on the test part"):
        runs = palrnn.evaluate(model, test, seed=seed)
        row |= {name: getattr(runs, name) for name in _DISTANCES}
        row |= {**_exponents(runs.lyapunov), "lambda_1_se": runs.lyapunov_se[0]}
    return row


def _exponents(spectrum: Any) -> Mapping[str, float]:
    return {f"lambda_{n}": exponent for n, exponent in enumerate(spectrum[:3], 1)}


@contextmanager
def _noting(what: str) -> Iterator[None]:
    """Turn a failure into a warning, unless the machine is at fault and a retry may help."""
    try:
        yield
    except InputError as error:
        logger.warning("%s: %s", what, error)
    except (ArithmeticError, ValueError) as error:
        logger.exception("%s: %s: %s", what, type(error).__name__, error)


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Those that palrnn logs within the block. The list is filled when the block ends."""
    handler, messages = BufferingHandler(capacity=10**6), list[str]()
    handler.setLevel(logging.WARNING)
    logging.getLogger("palrnn").addHandler(handler)
    try:
        yield messages
    finally:
        logging.getLogger("palrnn").removeHandler(handler)
        messages += [record.getMessage() for record in handler.buffer]
