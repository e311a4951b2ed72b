"""The exception classes, and helpers that compose their messages."""

import importlib
import re
from collections.abc import Iterable
from types import ModuleType
from typing import NoReturn

from numpy.exceptions import AxisError, DTypePromotionError


class OpError(Exception):
    """Base of every error that opsrt raises for a bad call, declaration or file."""


class ShapeError(OpError, ValueError):
    """An array has the wrong rank or size."""


class ArgumentError(OpError, ValueError):
    """An argument is missing, unexpected or has an invalid value."""


class FormatError(OpError, ValueError):
    """A tensor file, model, image or pickle is corrupt or unsupported."""


class DTypeError(OpError, TypeError):
    """An array has a dtype that its slot does not accept."""


class MissingValueError(ArgumentError, DTypeError):
    """An element of an input is None, null or masked."""


class UnknownOpError(OpError, LookupError):
    """A name identifies no op, or more than one."""


class DeclarationError(OpError, TypeError):
    """An op's declaration is inconsistent, or its kernel violates it."""


class TraceError(OpError, TypeError):
    """A traced function needs the values of an array that has none yet."""


class GradientError(OpError, TypeError):
    """The requested gradient does not exist."""


_SHAPE_MESSAGES = (
    r"(could not|cannot) (be )?broadcast|more dimensions than allowed|shape.mismatch"
    r"|zero-size array to reduction|of an empty sequence|cannot be empty|extend empty axis"
    r"|in its core dimension|does not have enough dimensions|not aligned: |einstein sum subscripts"
    r"|cannot reshape array|axes don't match array|axis to squeeze|array split does not result"
    r"|all (the )?input array|zero-dimensional arrays cannot|window.shape|object too deep"
    r"|at least (one|two|2).dimensional|ndim < 2|must be square|iterator is too large"
)
_ARGUMENT_MESSAGES = (
    r"negative integer powers|negative dimensions|contain negative values|must be non-negative"
    r"|slice step cannot be zero|repeated axis|duplicate value in 'axis'|kth\(=|number sections"
    r"|Singular matrix|not positive definite"
)
# NumPy errors from inside a kernel that indicate a bad call. Each entry has NumPy's exception
# type, a regular expression for its message, the OpError to raise, and a prefix for the message.
_NUMPY_ERROR_TRANSLATIONS = (
    (AxisError, "", ShapeError, ""),
    (ValueError, _SHAPE_MESSAGES, ShapeError, ""),
    (IndexError, "too many indices for array|non-empty take|shape mismatch", ShapeError, ""),
    (TypeError, "unsized object|iteration over a 0-d array", ShapeError, ""),
    (RuntimeError, "up to 32 dimensions", ShapeError, "has too many axes: "),
    (ValueError, "maximum supported dimension", ShapeError, "has too many axes: "),
    (IndexError, "number of dimensions must be", ShapeError, "has too many axes: "),
    (IndexError, r"is out of bounds for (axis \d+ with )?size", ShapeError, ""),
    (ValueError, _ARGUMENT_MESSAGES, ArgumentError, ""),
    (OverflowError, "Python int", ArgumentError, ""),
    (DTypePromotionError, "", DTypeError, ""),
    (TypeError, "is unsupported in linalg", DTypeError, ""),
    (ValueError, "read-only", DeclarationError, "the kernel writes to its input: "),
)


def raise_with_context(error: Exception, context: str) -> NoReturn:
    """Raise ``error``. If it is or translates to an ``OpError``, prefix it with ``context``."""
    if isinstance(error, OpError):
        if not str(error).startswith(f"{context}: "):
            error.args = (f"{context}: {error}",)
        raise error
    for numpy_type, pattern, opsrt_type, prefix in _NUMPY_ERROR_TRANSLATIONS:
        if isinstance(error, numpy_type) and re.search(pattern, str(error)):
            raise opsrt_type(f"{context}: {prefix}{error}") from error
    raise error


def format_suggestion(name: object, candidates: Iterable[str]) -> str:
    """Return a message suffix that suggests the candidate most similar to ``name``, if any."""
    import difflib

    nearest = difflib.get_close_matches(str(name)[:100].lower(), list(candidates), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def import_optional(module: str, extra: str) -> ModuleType:
    """Import the optional dependency ``module``. If it is missing, the error names ``extra``."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{module} is not installed; in a clone of opsrt, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
