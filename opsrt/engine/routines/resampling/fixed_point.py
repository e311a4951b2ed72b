"""The compiled engine of ``resample`` for uint8 and one axis of ``FixedPointTaps``."""

import math
from functools import cache

import numpy as np

from opsrt.engine.routines.codegen_utils import Launcher, make_launcher
from opsrt.engine.routines.copy.api import make_contiguous
from opsrt.engine.routines.resampling import codegen_fixed_point as codegen
from opsrt.engine.routines.resampling.codegen_fixed_point import LINE_BYTES
from opsrt.engine.routines.resampling.taps import FixedPointTaps
from opsrt.runtime import llvm_jit
from opsrt.runtime.buffers import Array, empty
from opsrt.runtime.settings import Settings

_NANOSECONDS_PER_TAP = 0.08


@cache
def _compile_pass(is_vertical: bool) -> Launcher:
    generate = codegen.generate_vertical_pass if is_vertical else codegen.generate_horizontal_pass
    return make_launcher(llvm_jit.load_function(generate()))


def resample_fixed_point(
    array: Array, axis: int, taps: FixedPointTaps, out: Array, settings: Settings
) -> bool:
    """Resample ``axis`` of ``array`` into the contiguous ``out``, and return whether that was done.

    Nothing is written if the arrays are too small for whole vectors.
    """
    outer_count, inner_count = math.prod(array.shape[:axis]), math.prod(array.shape[axis:][1:])
    input_count, output_count = array.shape[axis], out.shape[axis]
    is_vertical = inner_count >= LINE_BYTES
    shorter_row = min(input_count, output_count) * inner_count
    if not is_vertical and min(outer_count, shorter_row) < LINE_BYTES:
        return False
    source = array.reshape(outer_count, input_count, inner_count)
    if not (source[0, 0] if is_vertical else source[0]).flags.c_contiguous:
        source = make_contiguous(source)
    if is_vertical:
        task_count, scratch = outer_count * output_count, source
    else:
        task_count = -(-outer_count // LINE_BYTES)
        block_bytes = (input_count + output_count) * inner_count * LINE_BYTES
        scratch = empty((min(settings.threads, task_count), block_bytes), np.uint8)
    arrays = source, out, taps.starts, taps.integer_weights, scratch
    work = out.size * (taps.spec.width + 2) * _NANOSECONDS_PER_TAP
    _compile_pass(is_vertical)(arrays, task_count, work, settings)
    return True
