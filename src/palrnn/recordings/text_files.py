"""Delimited text as people save it: from bytes to lines of cells."""

import csv
import logging
import re
from functools import partial
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from palrnn.recordings.cells import is_missing, is_value
from palrnn.recordings.headers import Line
from palrnn.recordings.table import Table
from palrnn.recordings.text_layout import lines_table, spread_sample
from palrnn.settings.reading import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|//)+\s*")
_WORD = re.compile(r'"([^"]*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+|\S+(?: [(\[]\S*[)\]])?)')
_OPEN_QUOTE = re.compile(r'(?:"[^"]*"|[^"])*?(?<![^,;\t| ])"[^"]*')
_SPACES = " "


def read_text(path: Path, settings: ReadSettings) -> Table:
    texts = _read_lines(path, settings)
    separator = _separator([text for _, text in texts if not _COMMENT.match(text)], path, settings)
    split = partial(_split, separator)
    lines = [Line(number, text, split, bool(_COMMENT.match(text))) for number, text in texts]
    try:
        return lines_table(lines, str(path), settings, commas_are_decimal=separator == ";")
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error


def _read_lines(path: Path, settings: ReadSettings) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} has {size / 2**20:,.0f} MiB, and the limit for text is "
            f"{MAX_TEXT_BYTES // 2**20} MiB. Save it as .npy."
        )
    texts = _decoded(path, settings.encoding).strip("\ufeff\x1a").splitlines()
    for n in reversed(range(min(len(texts) - 1, 100))):  # A quoted name can go on below.
        if _OPEN_QUOTE.fullmatch(texts[n][:5000]) and re.match(
            r'[^"]*"(?![^,;\t| ])', texts[n + 1]
        ):
            texts[n : n + 2] = [f"{texts[n]}\n{texts[n + 1]}", ""]
    lines = enumerate(texts[settings.skip_rows :], 1 + settings.skip_rows)
    return [(number, line) for number, line in lines if line.strip() or "\t" in line]


def _decoded(path: Path, encoding: str | None) -> str:
    if encoding:
        try:
            return path.read_bytes().decode(encoding)
        except UnicodeError as error:
            raise InputError(f"{path} is not text in {encoding}. Check --encoding.") from error
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    decoded = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=10).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Latin-1. Is --encoding needed?")
    if decoded.encoding == "cp1252" and (odd := re.search(r"[^\0-\x7f]{3,9}", text[:5000])):
        logger.warning("%s: if %r is garbled, pass --encoding, such as cp1251.", path, odd[0])
    return text


def _split(separator: str, text: str) -> list[str]:
    if comment := _COMMENT.match(text):
        text = text[comment.end() :]
    elif " #" in text and '"' not in text and re.match(r"\s*[-+.]?\d", text):
        text = re.sub(r"\s+# .*", "", text)
    if separator == _SPACES:
        simple = not any(mark in text for mark in '":([')
        cells = text.split() if simple else [quoted or word for quoted, word in _WORD.findall(text)]
    elif '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(separator)
    if "'" in text:  # Quotes, or what keeps a spreadsheet from running a name as a formula.
        cells = [re.sub(r"^\s*'(?:(.*)'\s*$|(?=[=+@-]))", r"\1", cell) for cell in cells]
    return list(map(str.strip, cells))


def _separator(content: list[str], path: Path, settings: ReadSettings) -> str:
    sample = [text[:1000] for text in spread_sample(content) if re.search(r"\d", text)]
    if not sample:
        raise InputError(f"{path} holds no numbers")

    def share_of_values(separator: str) -> float:
        cells = [cell for text in sample for cell in _split(separator, text)]
        return float(np.mean([is_value(cell) or is_missing(cell) for cell in cells]))

    for separator in "\t;|,":
        if 2 * sum(separator in text for text in sample) <= len(sample):
            continue
        if separator == "," and _one_column_with_commas(content, path, settings):
            break
        spaced = all(len(text.split()) > 1 for text in sample)
        if spaced and share_of_values(_SPACES) > share_of_values(separator):
            break
        return separator
    return _SPACES


def _one_column_with_commas(content: list[str], path: Path, settings: ReadSettings) -> bool:
    """Whether lines such as 3,14 are one number each."""
    rows = [text.strip() for text in content if re.match(r"\s*[-+]?\d", text)]
    if not rows or not all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", row) for row in rows):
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
        path,
        rows[0],
        *(("one number", ".") if one_column else ("two whole numbers", ",")),
    )
    return one_column
