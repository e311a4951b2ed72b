"""Conversion between string arrays and flat byte buffers, which loops and NumPy can process.

Text has ``StringDType``, and is UTF-8 in the buffer. Bytes are an array of ``bytes`` objects.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numpy as np

from opsrt.errors import ArgumentError, DTypeError
from opsrt.runtime import buffers, tiering
from opsrt.runtime.buffers import Array
from opsrt.runtime.settings import get_settings

_INSTRUCTION_COUNT = 4
_NUMPY_SECONDS_PER_STRING = 1.5e-7
_FIXED_WIDTH = 32
_BLOCK_SIZE = 1 << 14
_PREFIX_MASKS = np.tri(_FIXED_WIDTH + 1, _FIXED_WIDTH, -1, np.uint8)
_UNUSED = np.empty(0, np.int64)
_loops: dict[tuple[str, bool], Callable[[tuple[Any, ...]], int]] = {}


def get_byte_lengths(strings: Array) -> Array:
    """Return the number of bytes in each string, as an int64 vector in C order."""
    lengths = buffers.empty((strings.size,), np.int64)
    _run_operation("measure", _measure_numpy, strings.reshape(-1), _UNUSED, _UNUSED, lengths)
    return lengths


def strings_to_buffer(strings: Array, buffer: Array, starts: Array) -> None:
    """Copy ``strings``, in C order, to the uint8 vector ``buffer`` at ascending ``starts``."""
    if not buffer.flags.writeable:
        raise ArgumentError("'buffer' needs to be writable")
    starts = _validate_offsets(buffer, starts, strings.size)
    _run_operation("to_buffer", _to_buffer_numpy, strings.reshape(-1), buffer, starts, _UNUSED)


def strings_from_buffer(buffer: Array, starts: Array, stops: Array, dtype: np.dtype[Any]) -> Array:
    """Return the vector of each ``buffer[start:stop]``. For text, these must be valid UTF-8."""
    starts, stops = (
        _validate_offsets(buffer, starts, starts.size),
        _validate_offsets(buffer, stops, starts.size),
    )
    if buffer.size * starts.size > get_settings().max_bytes:  # spans may overlap
        buffers.check_size([max(int(stops.sum() - starts.sum()), 0)], np.uint8)
    # A StringDType instance owns the characters, so a shared one would keep them alive.
    strings = buffers.empty(starts.shape, np.dtypes.StringDType() if dtype.kind == "T" else dtype)
    _run_operation("from_buffer", _from_buffer_numpy, strings, buffer, starts, stops)
    return strings


def _validate_offsets(buffer: Array, offsets: Array, string_count: int) -> Array:
    """Check ``buffer`` and the size of ``offsets``, and return those as an int64 vector."""
    if buffer.dtype != np.uint8 or buffer.ndim != 1 or not buffer.flags.c_contiguous:
        raise DTypeError(f"'buffer' needs to be a contiguous uint8 vector, got {buffer!r}")
    if offsets.size != string_count:
        raise ArgumentError(f"{string_count} strings need as many offsets, got {offsets.size}")
    return np.ascontiguousarray(offsets, np.int64).reshape(-1)


def _run_operation(
    operation: str, run_numpy: Callable[..., bool], strings: Array, *arrays: Array
) -> None:
    """Run ``operation`` on ``strings`` and the ``arrays`` (buffer, starts, stops), or raise."""
    if strings.dtype.kind not in "TO":
        raise DTypeError(f"'strings' needs StringDType or bytes objects, got {strings.dtype}")
    try:
        succeeded = _run_engine(operation, run_numpy, strings, *arrays)
    except TypeError as error:
        raise DTypeError(f"'strings' needs all text or all bytes: {error}") from None
    if not succeeded:
        _raise_failure(operation, strings, *arrays)


def _raise_failure(
    operation: str, strings: Array, buffer: Array, starts: Array, stops: Array
) -> NoReturn:
    """Find out why ``operation`` failed, and raise the error that names the cause."""
    min_starts = np.zeros(strings.size, np.int64)
    if operation != "from_buffer":
        for index, item in enumerate(strings.tolist()):
            if not isinstance(item, str | bytes):
                raise ArgumentError(f"strings[{index}] is null")
        if operation == "measure":
            raise ArgumentError("'strings' contains a null")
        stops = starts + np.array(list(map(len, _encode_strings(strings))))
        min_starts[1:] = stops[:-1]
    is_invalid = (starts < min_starts) | (starts > stops) | (stops > buffer.size)
    if not is_invalid.any():
        raise MemoryError(f"cannot allocate {strings.size:,} strings")
    index = int(is_invalid.argmax())
    raise ArgumentError(
        f"span [{starts[index]}, {stops[index]}) of strings[{index}] needs to be within "
        f"[{min_starts[index]}, buffer.size={buffer.size}]"
    )


def _run_engine(
    operation: str, run_numpy: Callable[..., bool], strings: Array, *arrays: Array
) -> bool:
    """Run the compiled loop of ``operation`` or ``run_numpy``, and return whether it succeeded."""
    key = operation, strings.dtype.kind == "T"
    profile = tiering.get_profile(key)
    if profile.should_compile(_INSTRUCTION_COUNT, strings.size * _NUMPY_SECONDS_PER_STRING):
        loop = _loops.get(key) or _loops.setdefault(key, _compile_loop(*key))
        return loop((_get_api_addresses(), strings, strings.dtype, *arrays)) == strings.size
    with profile.measure_time():
        return not strings.size or run_numpy(strings, *arrays)


def _compile_loop(operation: str, is_text: bool) -> Callable[[tuple[Any, ...]], int]:
    from opsrt.engine.routines.strings.codegen import OBJECT_CACHE_SIZE, generate_loop
    from opsrt.runtime import llvm_jit

    prototype = ctypes.CFUNCTYPE if is_text else ctypes.PYFUNCTYPE  # PYFUNCTYPE holds the GIL
    loop = prototype(ctypes.c_int64, ctypes.py_object)(
        llvm_jit.load_function(generate_loop(operation, is_text))
    )
    if is_text or operation != "from_buffer":
        return loop
    return lambda arguments: loop((*arguments, np.zeros((OBJECT_CACHE_SIZE, 2), np.int64)))


@cache
def _get_api_addresses() -> Array:
    """Return the addresses of the C functions that the loops call."""
    from opsrt.engine.routines.strings.codegen import FUNCTIONS
    from opsrt.runtime.native_abi.symbols import get_api_address

    return np.array(list(map(get_api_address, FUNCTIONS)), np.int64)


def _encode_strings(strings: Array) -> list[bytes]:
    items: list[Any] = strings.tolist()
    return list(map(str.encode if strings.dtype.kind == "T" else bytes.__bytes__, items))


def _measure_numpy(strings: Array, _buffer: Array, _starts: Array, lengths: Array) -> bool:
    lengths[:] = np.fromiter(map(len, _encode_strings(strings)), np.int64, strings.size)
    return True


def _to_buffer_numpy(strings: Array, buffer: Array, starts: Array, _stops: Array) -> bool:
    items = _encode_strings(strings)
    run_lengths = np.empty((strings.size, 2), np.int64)  # bytes to skip, and bytes to write
    run_lengths[:, 1] = np.fromiter(map(len, items), np.int64, strings.size)
    stops = starts + run_lengths[:, 1]
    run_lengths[0, 0], run_lengths[1:, 0] = starts[0], starts[1:] - stops[:-1]
    if run_lengths.min() < 0 or (starts > buffer.size - run_lengths[:, 1]).any():
        return False
    is_written = np.repeat(np.arange(run_lengths.size) % 2 == 1, run_lengths.reshape(-1))
    buffer[: is_written.size][is_written] = np.frombuffer(b"".join(items), np.uint8)
    return True


def _from_buffer_numpy(strings: Array, buffer: Array, starts: Array, stops: Array) -> bool:
    """Convert short spans through a fixed-width dtype, and the remaining ones individually.

    A fixed width drops trailing NULs, so a span that ends in one counts as remaining.
    """
    if ((starts < 0) | (starts > stops) | (stops > buffer.size)).any():
        return False
    raw = buffer.tobytes() + bytes(_FIXED_WIDTH)
    windows = np.ndarray(buffer.size + 1, f"S{_FIXED_WIDTH}", raw, strides=(1,))
    lengths = stops - starts
    lengths[(lengths > _FIXED_WIDTH) | (np.frombuffer(raw, np.uint8)[stops - 1] == 0)] = 0
    for block_start in range(0, strings.size, _BLOCK_SIZE):
        block = slice(block_start, block_start + _BLOCK_SIZE)
        fixed_width = windows[starts[block]]
        fixed_width.view(np.uint8)[:] *= _PREFIX_MASKS.take(lengths[block], 0).reshape(-1)
        strings[block] = fixed_width
    remaining = np.flatnonzero(lengths != stops - starts)
    convert = bytes.decode if strings.dtype.kind == "T" else bytes
    spans = remaining.tolist(), starts[remaining].tolist(), stops[remaining].tolist()
    for k, start, stop in zip(*spans, strict=True):
        strings[k] = convert(raw[start:stop])
    return True
