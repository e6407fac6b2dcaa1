"""Dates that are written as text."""

import re
from collections.abc import Collection

import pandas as pd

DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"]
DAYS += [sign.join([*order, "%Y"]) for sign in "/.-" for order in (["%d", "%m"], ["%m", "%d"])]
TIME = re.compile(r"([ T])\d\d?:\d\d(:\d\d)?(\.\d+)?$")


def date_formats(texts: Collection[str]) -> list[str]:
    """A format for each way to read all these texts as dates. 03/04/2020 alone has two."""
    cells = pd.Series(list(texts), dtype=object)
    if cells.empty or not re.search(r"\d{4}", cells[0]):
        return []
    time = TIME.search(cells[0])
    clock = f"{time[1]}%H:%M{':%S' * bool(time[2])}{'.%f' * bool(time[3])}" if time else ""
    readings: dict[bytes, str] = {}
    for own in (day + clock for day in DAYS):
        if pd.to_datetime(cells[:1], format=own, errors="coerce").notna().all():
            dates = pd.to_datetime(cells, format=own, errors="coerce")
            readings |= {dates.to_numpy().tobytes(): own} if dates.notna().all() else {}
    return list(readings.values())
