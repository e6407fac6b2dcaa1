"""Dates that are written as text."""

import re
from collections.abc import Collection

import pandas as pd

DAY = r"\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}"
DATE = re.compile(rf"(?:{DAY})(?P<gap>[ T]\d\d?:\d\d(?P<seconds>:\d\d)?)?")


def date_formats(texts: Collection[str]) -> list[str]:
    """The formats under which all these texts are dates. 03/04/2020 alone has two."""
    if not len(texts) or not (found := DATE.fullmatch(next(iter(texts)))):
        return []
    orders = ["%Y %m %d"] if found[1] else ["%d %m %Y", "%m %d %Y"]
    time = f"{found['gap'][0]}%H:%M{':%S' * bool(found['seconds'])}" if found["gap"] else ""
    formats = [order.replace(" ", found[1] or found[2]) + time for order in orders]
    cells = pd.Series(list(texts))
    return [
        own for own in formats if pd.to_datetime(cells, format=own, errors="coerce").notna().all()
    ]
