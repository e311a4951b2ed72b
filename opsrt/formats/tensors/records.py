"""The metadata of a stored tensor, with its values decoded on demand."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any, Literal, TypedDict

import numpy as np

from opsrt.core.dtypes import TEXT, Array
from opsrt.errors import ArgumentError, FormatError, format_suggestion
from opsrt.formats.tensors.documents import Encoding

MAX_RANK = 64
MAX_EXPANDED_BYTES = 2 << 30  # as much as the largest protobuf message could store

ValueSource = Literal["empty", "values", "binary", "external"]


class ReadOptions(TypedDict, total=False):
    """The keyword arguments that ``TensorFormat.describe_tensor`` documents."""

    format: Encoding | None
    max_bytes: int | None
    root: str | PathLike[str] | None
    strings: Literal["text", "bytes"] | None


def check_options(options: ReadOptions) -> None:
    valid_names = ReadOptions.__annotations__.keys()
    for name in options.keys() - valid_names:
        raise ArgumentError(f"there is no option {name!r}{format_suggestion(name, valid_names)}")
    if options.get("strings") not in (None, "text", "bytes"):
        raise ArgumentError(f"'strings' must be 'text' or 'bytes', got {options['strings']!r}")


@contextmanager
def prefix_errors(label: str) -> Iterator[None]:
    """Prefix ``label`` to the message of a ``FormatError`` raised in the block."""
    try:
        yield
    except FormatError as error:
        error.args = (f"{label}: {error}",)
        raise


def validate_shape(sizes: Iterable[int]) -> tuple[int, ...]:
    """Return ``sizes`` as a tuple, or raise ``FormatError`` if no array can have that shape."""
    shape = tuple(sizes)
    if len(shape) > MAX_RANK:
        raise FormatError(f"the tensor has {len(shape)} dimensions, and NumPy allows {MAX_RANK}")
    if min(shape, default=0) < 0:
        raise FormatError(f"the shape {shape} has a negative dimension")
    return shape


@dataclass(eq=False)
class TensorRecord:
    """A stored tensor. Only ``numpy()`` decodes its values.

    Attributes:
        type_name: The format's own name for the data type, such as ``"qint8"``.
        value_source: Where the values are: nowhere, in a typed field, as bytes, or in another file.
    """

    name: str
    shape: tuple[int, ...]
    type_name: str
    value_source: ValueSource
    _dtype: np.dtype[Any]
    # Takes the mmap flag, and returns the flattened values, with strings as bytes.
    _decode: Callable[[bool], Array] = field(repr=False)
    _may_expand: bool = False  # whether the array can be larger than the stored data
    _label: str = ""
    _options: ReadOptions = field(default_factory=lambda: ReadOptions())

    def __repr__(self) -> str:
        return f"TensorRecord({self.name!r}, {self.shape}, {self.type_name}, {self.value_source})"

    @property
    def is_empty(self) -> bool:
        """Whether no values are stored. A TensorFlow tensor is then all zeros."""
        return self.value_source == "empty"

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of ``numpy()``. By default, text becomes bytes if a string is not UTF-8."""
        depends_on_values = self._dtype == TEXT and not self._options.get("strings")
        return self.numpy().dtype if depends_on_values else self._dtype

    def numpy(self, *, mmap: bool = False) -> Array:
        """Return a new, writable array, or with ``mmap`` a read-only view of the source."""
        with prefix_errors(self._label):
            self._check_size()
            array = self._decode(mmap)
            if self._dtype == TEXT:
                array = self._decode_text(array)
        array = array.reshape(self.shape)
        array.flags.writeable = not mmap
        return array

    def _decode_text(self, byte_strings: Array) -> Array:
        try:
            return np.array(list(map(bytes.decode, byte_strings.tolist())), TEXT)
        except UnicodeDecodeError:
            if self._options.get("strings"):
                raise FormatError("a string is not UTF-8; pass strings='bytes'") from None
            return byte_strings

    def _check_size(self) -> None:
        limit = self._options.get("max_bytes")
        if limit is None:
            limit = MAX_EXPANDED_BYTES if self._may_expand else sys.maxsize
        # NumPy rejects an empty array too if the product of its other sizes overflows.
        byte_count = math.prod(size or 1 for size in self.shape) * self._dtype.itemsize
        if byte_count > (sys.maxsize if 0 in self.shape else limit):
            raise FormatError(
                f"shape {self.shape} needs {byte_count:,} bytes, over the limit of {limit:,}; "
                "pass a larger max_bytes="
            )


class TensorMap(Mapping[str, TensorRecord]):
    """The tensors of a model by name. A repeated name gets the suffix ``#2``, ``#3`` and so on.

    Args:
        tensors: Pairs of a name and a tensor message.
        make_record: Is called with such a pair on each lookup.
    """

    def __init__(
        self, tensors: Iterable[tuple[str, Any]], make_record: Callable[[str, Any], TensorRecord]
    ) -> None:
        self._make_record = make_record
        self._tensors: dict[str, Any] = {}
        repeat_counts: Counter[str] = Counter()
        for name, tensor in tensors:
            unique_name = name = str(name)
            while unique_name in self._tensors:
                repeat_counts[name] += 1
                unique_name = f"{name}#{repeat_counts[name] + 1}"
            self._tensors[unique_name] = tensor

    def __getitem__(self, name: str) -> TensorRecord:
        return self._make_record(name, self._tensors[name])

    def __contains__(self, name: object) -> bool:
        return name in self._tensors

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return f"TensorMap({list(self)})"
