"""Turns words, numbers, paths and ranges into what salvo.h takes."""

import os
from typing import Any, SupportsFloat, TypeAlias, get_args

import numpy as np

from ._errors import ArgumentError

Path: TypeAlias = str | os.PathLike[str]
Span: TypeAlias = range | slice


def choose(what: str, word: str, words: Any) -> int:
    """The place of a word in a Literal, whose words are in the order of an enum in salvo.h."""
    known = get_args(words)
    if word not in known:
        raise ArgumentError(f"{what} must be one of {', '.join(map(repr, known))}, not {word!r}")
    return known.index(word)


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ArgumentError(f"the path {path!r} has a null byte")
    return encoded


def span_of(what: str, span: Span, length: int) -> tuple[int, int]:
    """A slice counts as in indexing. A range must lie within the length."""
    if not isinstance(span, range | slice):
        raise TypeError(f"{what} must be a range or a slice, not {span!r}")
    found = range(length)[span] if isinstance(span, slice) else span
    if found.step != 1:
        raise ArgumentError(f"{what} must have the step 1, unlike {span!r}")
    if not found:
        return 0, 0
    if found.start < 0 or found.stop > length:
        raise ArgumentError(f"{what} must lie within range({length}), unlike {span!r}")
    return found.start, found.stop


def real(what: str, value: SupportsFloat) -> float:
    array = np.asarray(value)
    if not isinstance(value, SupportsFloat) or array.ndim != 0 or array.dtype.kind in "cSU":
        raise TypeError(f"{what} must be a real number, not {value!r}")
    return float(value)


def whole(what: str, value: SupportsFloat) -> int:
    """Also takes a count that is written like 1e3."""
    number = real(what, value)
    if not number.is_integer() or abs(number) >= 2**63:
        raise ArgumentError(f"{what} must be a whole number of 64 bits, not {value!r}")
    return int(number)
