"""WAV and other sound files."""

import re
from pathlib import Path

from palrnn.recordings.arrays import Part, array_part, with_step
from palrnn.recordings.declared import Step
from palrnn.recordings.libraries import optional, reading
from palrnn.recordings.series import check_value_count
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

# A program that streams its output states a size of about 2 or 4 GiB, since it knows none yet.
_UNKNOWN_SIZE = 2**31 - 2**20


def read_sound(path: Path, settings: ReadSettings) -> list[Part]:
    """Whole numbers of any width are scaled to lie between -1 and 1."""
    soundfile = optional("soundfile", "wav", path)
    with reading(path, "a sound file"), soundfile.SoundFile(path) as file:
        sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
        if sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_SIZE:
            raise InputError(f"{path} is cut off after {file.frames:,} samples")
        check_value_count(file.frames * file.channels, str(path))
        values, rate = file.read(always_2d=True), file.samplerate
    upright = settings.model_copy(update={"transpose": False})
    part = array_part(values, str(path), upright, units=["full scale"])
    return [with_step(part, Step(1 / rate, "s"))]
