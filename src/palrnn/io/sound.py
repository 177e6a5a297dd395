"""WAV and other sound files."""

import os
import re
from pathlib import Path
from typing import Literal

import numpy as np

from palrnn.data.series import check_value_count
from palrnn.io.arrays import Part, array_part, with_step
from palrnn.io.formats import optional, reading
from palrnn.io.rate import Step
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

# A program that streams its output states a size of about 2 or 4 GiB, since it knows none yet.
_UNKNOWN_SIZE = 2**31 - 2**20


def read_sound(path: Path, settings: ReadSettings) -> list[Part]:
    """Whole numbers of any width are scaled to lie between -1 and 1, and floats are kept."""
    soundfile = optional("soundfile", "wav", path)
    with reading(path, "a sound file"), soundfile.SoundFile(path) as file:
        _check_whole(path, file.frames, file.channels)
        check_value_count(file.frames * file.channels, str(path))
        values, rate = file.read(always_2d=True), file.samplerate
        if len(values) < file.frames:
            raise InputError(f"{path} is cut off after {len(values):,} samples")
    units = ["full scale"] if np.abs(values).max(initial=0) <= 1 else []
    upright = settings.model_copy(update={"transpose": False, "axes": None})
    return [with_step(array_part(values, str(path), upright, units=units), Step(1 / rate, "s"))]


def _check_whole(path: Path, frames: int, channels: int) -> None:
    """libsndfile reads what the header counts or what is there, whichever is less."""
    with path.open("rb") as stream:
        start = stream.read(36)
        if start[:4] not in (b"RIFF", b"RIFX", b"RF64", b"FORM"):
            return
        order: Literal["big", "little"] = "big" if start[:4] in (b"RIFX", b"FORM") else "little"
        stream.seek(12)
        while (chunk := stream.read(8)) and chunk[:4] not in (b"data", b"SSND"):
            size = int.from_bytes(chunk[4:], order)
            stream.seek(size + size % 2, os.SEEK_CUR)
        large = start[:4] == b"RF64"
        stated = int.from_bytes(start[28:] if large else chunk[4:], order)
        left = path.stat().st_size - stream.tell() - stated
        if left < 0 and (large or stated < _UNKNOWN_SIZE):
            raise InputError(f"{path} is cut off after {frames:,} samples")
        stream.seek(stated + stated % 2, os.SEEK_CUR)
        rest = stream.read(2**20).lstrip(b"\0")
    # Another chunk or a tag may follow the sound.
    named = re.match(rb"ID3|TAG|APETAG", rest) or (
        re.match(rb"[\w ]{4}", rest) and int.from_bytes(rest[4:8], order) <= left
    )
    if len(rest) > 8 and not named and frames * channels <= stated:
        raise InputError(
            f"{path} was never closed: its header counts {frames:,} samples, but {left:,} more "
            "bytes follow. Repair it, as with `sox --ignore-length`."
        )
