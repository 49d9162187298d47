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
_COMMENT = re.compile(r"[/%]|#(?!N/A|[A-Z/0]+[!?])")  # A spreadsheet's #N/A or #DIV/0! is none.
_LINES_TO_LOOK_AT = 200
_NEEDED = ("x", "y", "z", "red", "green", "blue")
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
    counts = [int(line) for line in lines[:start] if line.isdecimal() and is_pts]
    numbers, titles = _numbers(_complete(table, counts[-1] if counts else None), titles)
    return cloud_of(numbers, titles or (_PTS_COLUMNS if is_pts and numbers.shape[1] == 7 else None))


def _is_row(line: str) -> bool:
    """Three numbers running, and more numbers than words: a title may hold a date."""
    fields = [field for field in re.split("[;, ]", line) if field]
    numbers = sum(bool(re.fullmatch(_NUMBER, field, re.IGNORECASE)) for field in fields)
    return not _COMMENT.match(line) and 2 * numbers > len(fields) and bool(_ROW.fullmatch(line))


def _titles(lines: list[str], delimiter: str) -> list[str]:
    for line in reversed(lines):
        titles = next(csv.reader([re.sub(r" ?(\(.*?\)|\[.*?\])", "", line.lstrip("/#% "))], delimiter=delimiter), [])
        if {"x", "y", "z"} <= set(map(plain_name, titles)):
            return titles
    return []


def _complete(table: pd.DataFrame, first_count: int | None) -> pd.DataFrame:
    """`first_count` is the number of points that a pts file promises."""
    table = table.dropna(how="all")
    if first_count is not None:  # Each further scan in the file begins with its own count.
        is_count = table.iloc[:, 1:].isna().all(axis=1)
        promised = first_count + int(pd.to_numeric(table[0][is_count], errors="coerce").sum())
        if len(table := table[~is_count]) != promised:
            raise InputError(f"it holds {len(table)} points, but its header promises {promised}")
    is_short = table.iloc[:, -1].isna().to_numpy()
    if len(table) > 1 and is_short[-1] and not is_short[:-1].any():
        raise InputError("its last row is incomplete: it is cut off")
    return table


def _numbers(table: pd.DataFrame, titles: list[str]) -> tuple[np.ndarray, list[str]]:
    """Without the columns that are empty, or that hold names."""
    table = table.dropna(axis=1, how="all")
    if titles and (table.columns.max() >= len(titles) or titles[table.columns.max() + 1 :] not in ([], [""])):
        raise InputError(f"it has {table.columns.max() + 1} columns, but {len(titles)} names for them: give --columns")
    columns = {}
    for place, cells in table.items():
        numbers = pd.to_numeric(cells, errors="coerce")
        words = cells[numbers.isna() & cells.notna()].astype(str)
        words = words[words.str.lower().str.strip("+- ") != "nan"]
        if not len(words):
            columns[place] = numbers.to_numpy(np.float64)
        elif plain_name(titles[place]) in _NEEDED if titles else len(words) < len(cells):
            raise InputError(
                f"row {words.index[0] + 1} has {words.iloc[0]!r} in column {place + 1}, which is no number"
            )
    return np.reshape([*columns.values()], (-1, len(table))).T, [titles[place] for place in columns] if titles else []
