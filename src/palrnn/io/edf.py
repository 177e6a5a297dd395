"""EDF and BDF files, the usual formats for EEG and sleep recordings."""

import logging
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.names import distinct, units_of
from palrnn.data.series import Origin, Series, check_value_count, find_columns, listed
from palrnn.io.arrays import Part, chosen_from
from palrnn.io.formats import optional, reading
from palrnn.io.grid import on_time_grid
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import ByTime
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)


def read_edf(path: Path, settings: ReadSettings) -> list[Part]:
    """The signals in their physical units. Annotations are no signals."""
    edfio, source = optional("edfio", "edf", path), str(path)
    with reading(path, "an EDF or BDF file"):
        header, content = _standard_form(path)
        read = edfio.read_bdf if header.startswith(b"\xff") else edfio.read_edf
        with warnings.catch_warnings(action="ignore"):
            file = read(content, header_encoding=settings.encoding or "latin-1")
        # A recorder that was not stopped properly leaves the count at -1.
        if file.num_data_records < int(header[236:244]):
            raise InputError(f"{path} is cut off after {file.num_data_records:,} records")
        if not file.signals:
            raise InputError(f"{path} holds annotations but no signals")
        labels = [signal.label or f"column {n}" for n, signal in enumerate(file.signals, 1)]
        signals = dict(zip(distinct(labels, source), file.signals, strict=True))
        names, inputs = _of_one_rate(signals, source, settings)
        taken = [signals[name] for name in names]
        per_record = taken[0].samples_per_data_record
        check_value_count(file.num_data_records * per_record * len(taken), source)
        series = Series(
            trials=(np.array([_physical(signals[name], name, source) for name in names]).T,),
            channels=tuple(names),
            dt=1 / taken[0].sampling_frequency,
            origins=(Origin(source),),
            units=units_of(names, [signal.physical_dimension for signal in taken]),
            time_unit="s",
        )
        if file.reserved.endswith("+D") and not file.is_continuous:
            times = _record_onsets(file)[:, None] + series.dt * np.arange(per_record)
            series = replace(on_time_grid(series, [times.ravel()], "s", "time"), dt=series.dt)
    asked = settings.model_copy(update={"columns": None, "inputs": tuple(inputs)})
    return [chosen_from(series, source, asked)]


def _standard_form(path: Path) -> tuple[bytes, Path | bytes]:
    """The header and the file. Some recorders pad with NUL, or write decimal commas."""
    with path.open("rb") as stream:
        start = stream.read(256)
        count = int(start[252:].strip(b" \0"))
        stored = start + stream.read(256 * max(count, 0))
        header = bytearray(stored.replace(b"\0", b" "))
        # The duration of a record, and the four limits of each signal.
        for numbers in (slice(244, 252), slice(256 + 104 * count, 256 + 136 * count)):
            header[numbers] = header[numbers].replace(b",", b".")
        return bytes(header), path if header == stored else bytes(header) + stream.read()


def _physical(signal: Any, name: str, source: str) -> ByTime:
    """edfio returns raw counts if it cannot use the limits, so they are checked first."""
    try:
        spans = [signal.physical_max - signal.physical_min, signal.digital_max - signal.digital_min]
    except ValueError:
        spans = [0]
    if not all(spans) or not np.isfinite(spans).all():
        raise InputError(
            f"{source}: the minimum and maximum of {name!r} are equal or no numbers, so its "
            "values have no scale. Correct the header, or choose other --columns."
        )
    return signal.data


def _of_one_rate(
    signals: dict[str, Any], source: str, settings: ReadSettings
) -> tuple[list[str], list[str]]:
    """All signals to read, and the inputs among them. By default most signals set the rate."""
    labels = list(signals)
    inputs = [labels[n] for n in find_columns(settings.inputs, labels, source)]
    names = [labels[n] for n in find_columns(settings.columns, labels, source)]
    rates = {name: signal.sampling_frequency for name, signal in signals.items()}
    if not names:
        # BioSemi keeps its triggers and flags in the bits of Status.
        free = [name for name in labels if name not in inputs and name != "Status"] or labels
        counts = Counter(rates[name] for name in free)
        rate = max(counts, key=lambda rate: (counts[rate], rate))
        names = [name for name in free if rates[name] == rate]
        if left := [name for name in labels if name not in {*names, *inputs}]:
            logger.warning(
                "%s: read the signals at %g Hz, and not %s. --columns chooses others.",
                *(source, rate, listed([f"{name} at {rates[name]:g} Hz" for name in left])),
            )
    names = list(dict.fromkeys(names + inputs))
    if other := next((name for name in names if rates[name] != rates[names[0]]), None):
        raise InputError(
            f"{source}: {names[0]!r} is sampled at {rates[names[0]]:g} Hz and {other!r} at "
            f"{rates[other]:g} Hz. Choose signals of one rate with --columns, or resample them."
        )
    return names, inputs


def _record_onsets(file: Any) -> ByTime:
    """Each record's annotations start with its time. edfio has no public way to them."""
    records = file._timekeeping_signal.digital.reshape(file.num_data_records, -1)
    return np.array([float(record.tobytes().partition(b"\x14")[0]) for record in records])
