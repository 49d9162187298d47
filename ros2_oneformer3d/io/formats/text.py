"""Rows of numbers, under any title and header lines."""

import csv
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import InputError, first_line
from ..cloud import Cloud, Hints
from .columns import cloud_of, plain_name

_NUMBER = r"""["']?[-+]?(\d+[.,]?\d*|[.,]\d+|nan|inf)(e[-+]?\d+)?["']?"""
_ROW = re.compile(rf"(.*[;, ])?{_NUMBER}([;, ]{_NUMBER}){{2}}([;, ].*)?", re.IGNORECASE)
_LINES_TO_LOOK_AT = 200
_PTS_COLUMNS = ["x", "y", "z", "intensity", "r", "g", "b"]


def read(path: Path, hints: Hints) -> Cloud:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [re.sub(r" ?([,;]) ?", r"\1", " ".join(line.split())) for line in islice(file, _LINES_TO_LOOK_AT)]
    start = next((number for number, line in enumerate(lines) if _is_row(line)), None)
    if start is None:
        raise InputError(
            f"none of its first {_LINES_TO_LOOK_AT} lines is a row of numbers: is it a cloud, saved as UTF-8?"
        )
    rows = [line for line in lines[start:] if _is_row(line)]
    sniffer = csv.Sniffer()
    sniffer.preferred = [";", " ", ","]  # Beside either of the first two, a comma is a decimal one.
    try:
        delimiter = sniffer.sniff(rows[0], "".join(sniffer.preferred)).delimiter
        has_decimal_commas = any("," in field for row in csv.reader(rows, delimiter=delimiter) for field in row)
        table = pd.read_csv(
            path,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal="," if has_decimal_commas else ".",
            header=None,
            skiprows=start,
            skipinitialspace=True,
            comment="#",
            encoding="utf-8-sig",
            encoding_errors="replace",
            keep_default_na=False,  # A row of NaN is a point, and a row of empty cells is none.
            na_values=[""],
            low_memory=False,
        )
    except (csv.Error, ValueError) as error:
        raise InputError(f"its rows are not all alike ({first_line(error)})") from error
    titles = list(hints.columns) or _titles(lines[:start], delimiter)
    is_pts = path.suffix.lower() == ".pts"
    numbers, titles = _numbers(
        table, titles, [int(line) for line in lines[:start] if line.isdigit()][-1:] if is_pts else []
    )
    return cloud_of(numbers, titles or (_PTS_COLUMNS if is_pts and numbers.shape[1] == 7 else None))


def _is_row(line: str) -> bool:
    """Three numbers running, and more numbers than words: a title may hold a date."""
    fields = [field for field in re.split("[;, ]", line) if field]
    numbers = sum(bool(re.fullmatch(_NUMBER, field, re.IGNORECASE)) for field in fields)
    return line[:1] not in "#/%" and 2 * numbers > len(fields) and bool(_ROW.fullmatch(line))


def _titles(lines: list[str], delimiter: str) -> list[str]:
    for line in reversed(lines):
        titles = next(csv.reader([re.sub(r" ?(\(.*?\)|\[.*?\])", "", line.lstrip("/#% "))], delimiter=delimiter), [])
        if {"x", "y", "z"} <= set(map(plain_name, titles)):
            return titles
    return []


def _numbers(table: pd.DataFrame, titles: list[str], counts: list[int]) -> tuple[np.ndarray, list[str]]:
    """`counts` holds the number of points that the file promises, if it does."""
    table = table.dropna(how="all")
    if counts:  # Each further scan in the file begins with its own count.
        is_count = table.iloc[:, 1:].isna().all(axis=1)
        promised, table = counts[0] + int(table.iloc[:, 0][is_count].sum()), table[~is_count]
        if len(table) != promised:
            raise InputError(f"it holds {len(table)} points, but its header promises {promised}")
    is_empty = table.isna().to_numpy()
    if len(table) > 1 and is_empty[-1, -1] and not is_empty[-1, 0] and not is_empty[:-1, -1].any():
        raise InputError("its last row is incomplete: it is cut off")
    if (titles and len([title for title in titles if title]) > table.shape[1]) or (
        len(titles) < table.shape[1] and titles and not is_empty[:, len(titles) :].all()
    ):
        raise InputError(f"it has {table.shape[1]} columns, but {len(titles)} names for them: give --columns")
    numbers = table.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
    is_word = np.isnan(numbers) & ~is_empty
    is_word[is_word] = (
        [str(word).lower().strip("+- ") != "nan" for word in table.to_numpy()[is_word]] if is_word.any() else []
    )
    kept = [place for place in range(table.shape[1]) if not (is_empty | is_word)[:, place].all()]
    # Without names, every column counts. With them, the others may hold anything.
    needed = [p for p in kept if not titles or plain_name(titles[p]) in ("x", "y", "z", "red", "green", "blue")]
    if len(faults := np.argwhere(is_word[:, needed])):
        row, place = faults[0, 0], needed[faults[0, 1]]
        raise InputError(f"row {row + 1} has {table.iloc[row, place]!r} in column {place + 1}, which is no number")
    return numbers[:, kept], [titles[place] for place in kept] if titles else []
