"""Dates and durations that are written as text."""

import re
from collections.abc import Collection

import pandas as pd

ISO = "%Y-%m-%d"
DAYS = [ISO, "%Y/%m/%d", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"]
DAYS += [sign.join([*order, "%Y"]) for sign in "/.-" for order in (["%d", "%m"], ["%m", "%d"])]
TIME = re.compile(r"([ T])\d\d?:\d\d(:\d\d)?(\.\d+)?( ?(?:Z|[-+]\d\d(?::?\d\d)?))?$")
CLOCK = r"[-+]?\d+:\d\d:\d\d(\.\d+)?"
# As pandas and Python write them, as a stopwatch does, and as ISO 8601 does.
DURATION = re.compile(rf"-?\d+ days?(,? {CLOCK})?|{CLOCK}|-?P(\d+D)?T(\d+(\.\d+)?[HMS])+")


def date_formats(texts: Collection[str]) -> list[str]:
    """A format for each way to read all these texts as dates. 03/04/2020 alone has two.

    It is the format of the longest text, and ends in that text's own time zone, if it has one.
    """
    cells = pd.Series(list(texts), dtype=object)
    if cells.empty or not re.search(r"\d{4}", longest := max(cells, key=len)):
        return []
    time = TIME.search(longest)
    clock = f"{time[1]}%H:%M{':%S' * bool(time[2])}{'.%f' * bool(time[3])}" if time else ""
    zone = (time and time[4]) or ""
    readings: dict[bytes, str] = {}
    for own in (day + clock + zone for day in ([ISO] if zone else DAYS)):
        if as_dates(cells[:1], own, "coerce").notna().all():
            dates = as_dates(cells, own, "coerce").dt.tz_localize(None)
            readings |= {dates.to_numpy().tobytes(): own} if dates.notna().all() else {}
    return list(readings.values())


def as_dates(cells: pd.Series, written_as: str | None, errors: str = "raise") -> pd.Series:
    """Dates in UTC, which stands in for a zone that is not given. ISO's may differ in precision."""
    layout = "ISO8601" if written_as and written_as.startswith(ISO) else written_as
    return pd.to_datetime(cells, format=layout, utc=True, errors=errors)


def has_zone(written_as: str) -> bool:
    return not re.search(r"%[a-zA-Z]$|^text$", written_as)


def are_durations(texts: Collection[str]) -> bool:
    return bool(len(texts)) and all(map(DURATION.fullmatch, texts))
