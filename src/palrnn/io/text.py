"""Delimited text as people save it. The table is found here, and pandas parses it."""

import bz2
import csv
import gzip
import io
import logging
import lzma
import re
import zipfile
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from palrnn.data.names import natural_order
from palrnn.data.series import check_value_count, listed
from palrnn.io.arrays import Part
from palrnn.io.cells import decimal_mark, is_missing, is_value
from palrnn.io.formats import is_text, reading
from palrnn.io.frame import as_column
from palrnn.io.header import SAMPLE, Line, find_table, fitted, spread_sample, stated_step
from palrnn.io.table import Table
from palrnn.io.trials import TRIAL
from palrnn.settings.reading import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|//)+\s*")
# Between spaces, a date stays with its time of day, and a name with its unit.
_WORD = re.compile(r'"([^"]*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+(?: [AP]M\b)?|\S+(?: [(\[]\S*[)\]])?)')
_OPEN_QUOTE = re.compile(r'(?:"[^"]*"|[^"])*?(?<![^,;\t| ])"[^"]*')
_SPECIAL = re.compile(r'[\t\n"#%]|//')
_SPACES = " "
# Before version 3.1, pandas gets the last digit of a number right only if it is asked to.
_EXACT = (
    {"float_precision": "round_trip"} if natural_order(pd.__version__) < ["", 3, ".", 1] else {}
)


def read_text(path: Path, settings: ReadSettings) -> list[Part]:
    texts = _decoded(path, settings.encoding).strip("\ufeff\x1a").splitlines()
    for n in reversed(range(min(len(texts) - 1, 100))):  # A quoted name can go on below.
        closes = re.match(r'[^"]*"(?![^,;\t| ])', texts[n + 1])
        if closes and _OPEN_QUOTE.fullmatch(texts[n][:5000]):
            texts[n : n + 2] = [f"{texts[n]}\n{texts[n + 1]}", ""]
    try:
        return [text_table(texts, str(path), settings)]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error


def _decoded(path: Path, encoding: str | None) -> str:
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _unzip}
    opener = openers.get(path.suffix.lower(), open)
    if fits := path.stat().st_size <= MAX_TEXT_BYTES:
        with reading(path, f"a {path.suffix} file"), opener(path, "rb") as stream:
            fits = len(content := stream.read(MAX_TEXT_BYTES + 1)) <= MAX_TEXT_BYTES
    if not fits:
        raise InputError(
            f"{path} is too large: the limit for text is {MAX_TEXT_BYTES // 2**20} MiB, unpacked. "
            "Save it as .npy."
        )
    if encoding:
        try:
            return content.decode(encoding)
        except UnicodeError as error:
            raise InputError(f"{path} is not text in {encoding}. Check --encoding.") from error
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    # They are ranked as prose, but other text is hardly ever valid UTF-8 by chance.
    decoded = max(
        readings, key=lambda r: r.encoding == "utf_8" and r.multi_byte_usage, default=None
    )
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Latin-1. Is --encoding needed?")
    return text


def _unzip(path: Path, mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$", name)]
        if len(names) != 1 or not is_text(Path(names[0])):
            raise InputError(f"{path} holds {listed(names)}, not one text file. Unpack it first.")
        return archive.open(names[0])


def tabbed(cells: Sequence[str]) -> str:
    """Cells as a line that splits into them again at its tabs."""
    if _SPECIAL.search("".join(cells)):
        cells = [_quoted([cell]) if _SPECIAL.search(cell) else cell for cell in cells]
    return "\t".join(cells) or '""'


def _quoted(cells: Sequence[str], separator: str = "") -> str:
    return '"' + f'"{separator}"'.join([cell.replace('"', '""') for cell in cells]) + '"'


def _line(texts: list[str], separator: str, index: int) -> Line:
    text = texts[index]
    if comment := _COMMENT.match(text):
        text = text[comment.end() :]
    elif " #" in text and '"' not in text and re.match(r"\s*[-+.]?\d", text):
        text = re.sub(r"\s+# .*", "", text)
    if separator == _SPACES:
        cells = [quoted or word for quoted, word in _WORD.findall(text)]
    elif '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(separator)
    if "'" in text:  # Quotes, or what keeps a spreadsheet from running a name as a formula.
        cells = [re.sub(r"^\s*'(?:(.*)'\s*$|(?=[=+@-]))", r"\1", cell) for cell in cells]
    return Line(index + 1, list(map(str.strip, cells)), bool(comment), texts[index])


def text_table(texts: list[str], source: str, settings: ReadSettings, separator: str = "") -> Table:
    """The table among a file's lines, without the titles, comments and notes around it."""
    filled = [n for n, text in enumerate(texts) if text.strip() or "\t" in text]
    filled = filled[bisect_left(filled, settings.skip_rows) :]
    content = [n for n in filled if not _COMMENT.match(texts[n])]
    separator = separator or _separator([texts[n] for n in content], source, settings)
    line = partial(_line, texts, separator)
    if settings.transpose:
        return _transposed(list(map(line, content)), source, settings, separator)
    header, body = find_table(line, filled, content, source, settings)
    width = len(header.names)
    check_value_count(len(body) * width, source)
    blank = body[-1] - body[0] - (filled.index(body[-1]) - filled.index(body[0]))
    if width == 1 and blank:
        message = "%s: %d blank lines are skipped. Write NA for a missing value."
        logger.warning(message, source, blank)
    sample = [cell for n in spread_sample(body) for cell in line(n).cells[:SAMPLE]]
    decimal = settings.decimal or decimal_mark(sample) or "," * (separator == ";")
    if not decimal:
        row, cell = next((n + 1, cell) for n in body for cell in line(n).cells if "," in cell)
        raise InputError(
            f"{source}, row {row}: the comma in {cell!r} could be a decimal mark or group "
            "thousands. Give the decimal mark with --decimal."
        )
    # pandas pads a short row without a word, so it gets only rows that have every cell.
    is_regular = _regular_row(separator, width).fullmatch
    rows = [
        texts[n]
        if is_regular(texts[n])
        else _quoted(fitted(line(n), width, source, n == body[-1]), separator)
        for n in body
    ]
    # As numbers, the trials 1.1 and 1.10 would be one.
    are_labels = [TRIAL.fullmatch(name) or name == settings.trial_column for name in header.names]
    frame = pd.read_csv(
        io.BytesIO("\n".join([*rows, ""]).encode(errors="replace")),
        sep=r"\s+" if separator == _SPACES else separator,
        names=range(width),
        dtype={n: str for n in range(width) if are_labels[n]},
        decimal=decimal,
        na_values=[""],
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        **_EXACT,
    )
    columns = [as_column(c.astype(str) if c.dtype == bool else c) for _, c in frame.items()]
    step = stated_step(header.lines, decimal)
    return Table(source, header.names, columns, np.add(body, 1), decimal, header.units, step)


def _transposed(lines: list[Line], source: str, settings: ReadSettings, separator: str) -> Table:
    lines = [line for line in lines if any(map(is_value, line.cells[:50]))]
    rows = [fitted(line, len(lines[0].cells), source) for line in lines]
    decimal: str | None = settings.decimal
    if separator == ";" and not decimal:
        decimal = decimal_mark(cell for row in rows for cell in spread_sample(row)) or ","
    upright = settings.model_copy(update={"transpose": False, "skip_rows": 0, "decimal": decimal})
    return text_table(list(map(tabbed, zip(*rows, strict=True))), source, upright, "\t")


def _regular_row(separator: str, width: int) -> re.Pattern[str]:
    """A row of `width` cells that pandas splits just as `_line` does."""
    if separator == _SPACES:
        cell = r"""(?:"[^"]*+"|[^\s"'#:(\[]++)"""
        return re.compile(rf"[ \t]*+{cell}(?:[ \t]++{cell}){{{width - 1}}}[ \t]*+")
    cell = rf"""(?: *+"[^"']*+"|[^{separator}"'#]*+)"""
    return re.compile(rf"{cell}(?:[{separator}]{cell}){{{width - 1}}}")


def _separator(content: list[str], source: str, settings: ReadSettings) -> str:
    sample = [text[:1000] for text in spread_sample(content) if re.search(r"\d", text)]
    if not sample:
        raise InputError(f"{source} holds no numbers")

    def share_of_values(separator: str) -> float:
        cells = [cell for n in range(len(sample)) for cell in _line(sample, separator, n).cells]
        return float(np.mean([is_value(cell) or is_missing(cell) for cell in cells]))

    for separator in "\t;|,":
        if 2 * sum(separator in text for text in sample) <= len(sample):
            continue
        if separator == "," and _one_column_with_commas(content, source, settings):
            break
        spaced = all(len(text.split()) > 1 for text in sample)
        if spaced and share_of_values(_SPACES) > share_of_values(separator):
            break
        return separator
    return _SPACES


def _one_column_with_commas(content: list[str], source: str, settings: ReadSettings) -> bool:
    """Whether lines such as 3,14 are one number each."""
    numeric = (text.strip() for text in content if re.match(r"\s*[-+]?\d", text))
    if not all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", row) for row in numeric):
        return False
    if not (rows := [text.strip() for text in content if re.match(r"\s*[-+]?\d", text)]):
        return False
    if settings.decimal:
        return settings.decimal == ","
    first = next(n for n, text in enumerate(content) if text.strip() == rows[0])
    if first and "," in content[first - 1]:
        return False
    if any(re.search(r",0\d|^-0,|^[^,]*$", row) for row in rows):
        return True
    one_column = first > 0 and not all(row.startswith(f"{n},") for n, row in enumerate(rows))
    logger.warning(
        "%s: lines such as %r are read as %s. If that is wrong, pass --decimal '%s'.",
        *(source, rows[0], *(("one number", ".") if one_column else ("two whole numbers", ","))),
    )
    return one_column
