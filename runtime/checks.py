"""Checks of the settings and options that users give."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from .errors import AlightError


def check_range(name: str, value: Any, least: float, most: float) -> None:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise AlightError(f"{name} must lie between {least:g} and {most:g}, not {value!r}.")


def check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise AlightError(f"{name} must be a whole number from 1 up, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if value not in (True, False):
        raise AlightError(f"{name} must be true or false, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise AlightError(f"There is no {name} {value!r}. Choose from: {', '.join(choices)}.")
