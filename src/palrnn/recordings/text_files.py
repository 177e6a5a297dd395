"""Delimited text as people save it: from bytes to rows of cells."""

import csv
import logging
import re
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from palrnn.recordings.cells import decimal_mark, is_missing, is_value
from palrnn.recordings.columns import Table, table_series
from palrnn.recordings.series import Series, check_orientation
from palrnn.recordings.text_layout import Line, header_and_body, spread_sample, transposed
from palrnn.settings.data import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|//)+\s*")
_WORD = re.compile(r'"([^"]*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+|\S+(?: [(\[]\S*[)\]])?)')
_SPACES = " "


def read_text(path: Path, settings: ReadSettings) -> Series:
    texts = _read_lines(path)
    separator = _separator(texts, path, settings)
    lines = [_split(number, text, separator, path) for number, text in texts]
    if settings.transpose:
        lines = transposed(lines, path)
    names, body = header_and_body(lines, path, settings)
    if settings.transpose is None:
        check_orientation(len(body), len(names), str(path))
    if len(names) == 1:
        _report_blank_lines(lines, body, path)
    table = Table(
        source=str(path),
        names=names,
        columns=list(zip(*(line.cells for line in body), strict=True)),
        rows=np.array([line.number for line in body]),
        decimal=settings.decimal or _decimal(body, separator, path),
    )
    return table_series(table, settings)


def _read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} has {size / 2**20:,.0f} MiB, and the limit for text is "
            f"{MAX_TEXT_BYTES // 2**20} MiB. Save it as .npy."
        )
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    decoded = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=10).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 (with BOM) or Latin-1")
    lines = enumerate(text.strip("\ufeff\x1a").splitlines(), 1)
    return [(number, line) for number, line in lines if line.strip() or "\t" in line]


def _split(number: int, text: str, separator: str, path: Path) -> Line:
    if comment := _COMMENT.match(text):
        text = text[comment.end() :]
    elif " #" in text and '"' not in text and re.match(r"\s*[-+.]?\d", text):
        text = re.sub(r"\s+# .*", "", text)
    if separator == _SPACES:
        cells = [quoted or word for quoted, word in _WORD.findall(text)]
    elif '"' in text:
        try:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path}, row {number}: {error}") from error
    else:
        cells = text.split(separator)
    return Line(number, [cell.strip() for cell in cells], comment is not None)


def _separator(texts: list[tuple[int, str]], path: Path, settings: ReadSettings) -> str:
    content = [text for _, text in texts if not _COMMENT.match(text)]
    sample = [text for text in spread_sample(content) if re.search(r"\d", text)]
    if not sample:
        raise InputError(f"{path} holds no numbers")

    def share_of_values(separator: str) -> float:
        cells = [cell for text in sample for cell in _split(0, text, separator, path).cells]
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


def _report_blank_lines(lines: list[Line], body: list[Line], path: Path) -> None:
    first, last = body[0].number, body[-1].number
    if blank := last - first + 1 - sum(first <= line.number <= last for line in lines):
        logger.warning("%s: %d blank lines are skipped. Write NA for a missing value.", path, blank)


def _decimal(body: list[Line], separator: str, path: Path) -> str:
    mark = decimal_mark(cell for line in spread_sample(body) for cell in line.cells)
    if mark is None and separator != ";":
        row, cell = next((line.number, c) for line in body for c in line.cells if "," in c)
        raise InputError(
            f"{path}, row {row}: the comma in {cell!r} could be a decimal mark or group "
            "thousands. Give the decimal mark with --decimal."
        )
    return mark or ","
