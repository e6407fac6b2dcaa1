"""Turn what was typed after a flag into a value."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any

import click

from mnrbm.generating.tempering import Tempering
from mnrbm.inputs.table import kind_names, visible_names


def _reader(kind: click.ParamType) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            return kind(text)
        except click.BadParameter as error:
            raise ArgumentTypeError(error.message) from error

    return read


whole, seed = _reader(click.IntRange(0)), _reader(click.IntRange(0, 2**32 - 1))


def up_to(most: int) -> Callable[[str], int]:
    """A reader of a whole number that is no larger than this."""
    return _reader(click.IntRange(0, most))


def one_of(*choices: str) -> Callable[[str], str]:
    """A reader of one of these words."""
    return _reader(click.Choice(choices, case_sensitive=False))


def tempering(text: str) -> Tempering:
    """The sampler with so many temperatures."""
    return Tempering(_reader(click.IntRange(2))(text))


def number(text: str) -> float:
    """A finite number."""
    if not math.isfinite(value := _reader(click.FLOAT)(text)):
        raise ArgumentTypeError(f"needs a number such as 0.5, not {text!r}")
    return value


def or_auto(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """A reader that also takes "auto", which leaves a setting to the recipe."""
    return lambda text: "auto" if text == "auto" else read(text)


def share(text: str) -> float:
    """0.2 or 20%."""
    digits, percent, rest = text.strip().partition("%")
    if re.fullmatch(r"\d*\.?\d+(e-\d+)?\s*", digits) and not rest:
        value = round(float(digits) / 100, 12) if percent else float(digits)
        if value < 1:
            return value
    raise ArgumentTypeError(f"needs a fraction below 1, such as 0.2 or 20%, not {text!r}")


def list_of(read: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    """A reader of values between commas, which keeps each one once."""

    def read_list(text: str) -> list[Any]:
        if not (parts := [part.strip() for part in text.split(",") if part.strip()]):
            raise ArgumentTypeError("needs at least one value")
        return list(dict.fromkeys(map(read, parts)))

    return read_list


def sizes(text: str) -> tuple[int, ...]:
    """500,500,2000, or 500-500-2000 as the paper writes it, or 28x28."""
    parts = re.split(r"\s*[-,x×]\s*|\s+", text.strip(" ,()[]"))
    if not all(part.isdecimal() and part[0] != "0" for part in parts):
        raise ArgumentTypeError(f"needs sizes of 1 or more, with commas between, not {text!r}")
    return tuple(map(int, parts))


def shape(text: str) -> tuple[int, int]:
    """One side of a square, or a height and a width."""
    if len(sides := sizes(text)) > 2:
        raise ArgumentTypeError(f"needs one number, or a height and a width, not {text!r}")
    return sides[0], sides[-1]


def column(text: str) -> str | int:
    """A column's position if it is a whole number, and otherwise its name."""
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def header(text: str) -> bool | int:
    """yes, no, or the number of rows above the header."""
    return whole(text) if text.isdecimal() else one_of("yes", "no")(text) == "yes"


def separator(text: str) -> str:
    """A sign, or a tab as it can be typed."""
    return "\t" if text.lower() in ("tab", r"\t") else text


def switch(text: str) -> str | bool:
    """auto, yes or no."""
    word = one_of("auto", "yes", "no")(text)
    return word if word == "auto" else word == "yes"


def input_range(text: str) -> str | tuple[float, ...]:
    """auto, per-feature or LOW,HIGH."""
    if text in ("auto", "per-feature"):
        return text
    ends = tuple(map(number, text.split(","))) if text.count(",") == 1 else ()
    if not ends or ends[0] >= ends[1]:
        raise ArgumentTypeError(f"needs auto, per-feature or LOW,HIGH such as 0,255, not {text!r}")
    return ends


def class_weight(text: str) -> str | dict[str, float]:
    """balanced, or LABEL=WEIGHT,LABEL=WEIGHT."""
    if text.lower() == "balanced":
        return "balanced"
    pairs = [part.rpartition("=") for part in text.split(",")]
    if not all(label.strip() for label, _, _ in pairs):
        raise ArgumentTypeError(f"needs balanced, or weights such as cat=2,dog=0.5, not {text!r}")
    return {label.strip(): number(weight) for label, _, weight in pairs}


def kinds(text: str) -> str | dict[str | int, str]:
    """A kind of visible unit, or COLUMN=KIND,COLUMN=KIND."""
    kind = one_of(*kind_names())
    if "=" not in text:
        return one_of(*visible_names())(text)
    pairs = [part.rpartition("=") for part in text.split(",")]
    if not all(name.strip() for name, _, _ in pairs):
        raise ArgumentTypeError(f"needs kinds by column, such as a=binary,b=auto, not {text!r}")
    return {column(name.strip()): kind(word.strip()) for name, _, word in pairs}


def dropout(text: str) -> float | tuple[float, ...]:
    """One fraction, or one for the input and one for the hidden layers."""
    if len(rates := tuple(map(share, text.split(",")))) > 2:
        raise ArgumentTypeError(f"needs one fraction or two, not {text!r}")
    return rates if rates[1:] else rates[0]
