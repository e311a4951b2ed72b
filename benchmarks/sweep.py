"""Times every op through each entry point and input layout: python -m benchmarks.sweep [REGEX]

Each op's call comes from its first headline row, and each variant is compared with that call.
REGEX selects by "table op". Without it, the result is written to the manual.
"""

import re
import statistics
import sys
from collections import defaultdict
from functools import partial
from unittest import mock

import dask
import dask.array as da
import numpy as np
import torch

import opsrt
import opsrt.torch
from benchmarks import report, tables
from benchmarks.harness import time_call
from opsrt.core import binder


def capture_call(op, function):
    """Run `function`, and return the arguments of its first call to `op`, without `out`."""
    original = opsrt.Op.__call__
    with mock.patch.object(opsrt.Op, "__call__", autospec=True, side_effect=original) as spy:
        function()
    (_, *args), kwargs = next(call for call in spy.call_args_list if call.args[0] is op)
    return args, {name: value for name, value in kwargs.items() if name != "out"}


def find_headline_calls(pattern):
    """Yield (op, bound call, input arrays) once for each op whose "table op" matches `pattern`."""
    remaining_names = set(opsrt.names())
    for table_name, module in tables.import_tables():
        for row in module.build_rows():
            is_main_case = (row.headline or row.call_only) and row.op in remaining_names
            if is_main_case and re.search(pattern, f"{table_name} {row.op}"):
                remaining_names.remove(row.op)
                op = opsrt.get(row.op)
                args, kwargs = capture_call(op, row.build().function)
                yield op, *op.bind(*args, **kwargs)


def make_strided(array):
    """Return the values of `array` with a gap after each element of the last axis."""
    return np.repeat(array, 2, -1)[..., ::2] if array.ndim else array


def list_variants(op, call, arrays):
    """Return, by name, the functions that each build one way to make `call` on `arrays`."""

    def bind_call(function, inputs=arrays):
        args, kwargs = op.signature.split_arguments(call.arguments.to_dict(inputs))
        return partial(function, *args, **kwargs)

    def bind_converted(convert):
        return bind_call(op, list(map(convert, arrays)))

    def bind_cast(dtype):
        return bind_converted(lambda x: x.astype(dtype) if x.dtype == np.float32 else x)

    def bind_slots():
        args, kwargs = binder.encode_slot_arguments(op.signature, call.arguments.to_dict(arrays))
        return partial(opsrt.call, op.name, *args, **kwargs)

    def bind_tensors():
        arguments = call.arguments.to_dict(list(map(torch.from_numpy, arrays)))
        for name, value in arguments.items():
            arguments[name] = getattr(torch, value.name) if isinstance(value, np.dtype) else value
        return partial(opsrt.torch.register(op), **arguments)

    def bind_dask():
        lazy_arrays = [
            da.from_delayed(dask.delayed(array, name=f"input{index}"), array.shape, array.dtype)
            for index, array in enumerate(arrays)
        ]
        return partial(dask.compute, bind_call(op, lazy_arrays)(), scheduler="sync")

    variants = {
        "function": lambda: bind_call(op),
        "name": lambda: bind_call(partial(opsrt.call, op.name)),
        "slots": bind_slots,
        "plan": lambda: partial(bind_call(op.configure)(), *arrays),
        "fused": lambda: partial(opsrt.fuse(lambda *inputs: bind_call(op, inputs)()), *arrays),
        "Dask, one chunk": bind_dask,
        "Fortran order": lambda: bind_converted(partial(np.array, order="F")),
        "strided": lambda: bind_converted(make_strided),
    }
    if not any(array.dtype.hasobject for array in arrays):
        variants["PyTorch"] = bind_tensors
    if any(array.dtype == np.float32 for array in arrays):
        variants |= {dtype: partial(bind_cast, dtype) for dtype in ("float64", "float16")}
    return variants


def measure_best_seconds(function):
    function()
    samples = []
    while len(samples) < 2 or (sum(samples) < 0.03 and len(samples) < 15):
        samples.append(time_call(function))
    return min(samples)


def measure_slowdowns(pattern):
    """Return {variant: {op name: the variant's time over that of the plain call}}."""
    slowdowns = defaultdict(dict)
    for op, call, arrays in find_headline_calls(pattern):
        variants = list_variants(op, call, arrays)
        baseline_seconds = measure_best_seconds(variants.pop("function")())
        for name, build_variant in variants.items():
            try:
                slowdowns[name][op.name] = measure_best_seconds(build_variant()) / baseline_seconds
            except opsrt.DTypeError:  # the op does not accept this variant's dtype
                continue
    return slowdowns


def main(pattern=""):
    lines = ["| Entry point or input | Ops | Median slow-down | Largest |", "|---|--:|--:|---|"]
    for name, ratios in measure_slowdowns(pattern).items():
        slowest_ops = sorted(ratios, key=ratios.get, reverse=True)[: 12 if pattern else 4]
        largest = ", ".join(f"{op_name} {ratios[op_name]:.1f}x" for op_name in slowest_ops)
        median = statistics.median(ratios.values())
        lines.append(report.format_cells(name, len(ratios), f"{median:.2f}x", largest))
    print(*lines, sep="\n")
    if not pattern:
        report.replace_section(report.TABLES_PAGE, "sweep", "\n".join(lines))


if __name__ == "__main__":
    with opsrt.config(engine="compiled"):
        main(*sys.argv[1:])
