"""Time and peak memory at the usual size and at ten times that: python -m benchmarks.scaling"""

import statistics
import tempfile
import tracemalloc
from functools import partial

import numpy as np

import opsrt
from benchmarks import report
from benchmarks.harness import time_call
from benchmarks.ops.strings import LINE_COUNT, load_words, make_lines
from opsrt import ops
from opsrt.runtime import buffers


def make_string_calls(scale):
    text = np.tile(make_lines().text, scale)
    tokens, splits = ops.string_split(text)
    yield partial(ops.compat_string_split, text, " ")
    yield partial(ops.string_split, text)
    yield partial(ops.string_join, text, text, separator=" ")
    yield partial(ops.string_ngrams, tokens, splits, ngram_width=2)
    yield partial(ops.string_lower, text)
    yield partial(ops.substr, text, 0, 8)
    yield partial(ops.regex_replace, text, "[0-9]+", "0")
    yield partial(ops.vocabulary_lookup, tokens, np.unique(load_words().astype("T")))


def make_indexing_calls(scale):
    rng, count = np.random.default_rng(0), 10**7 * scale
    x, ids = rng.random(count, np.float32), rng.integers(0, 1000, count, np.int32)
    rows = x.reshape(-1, 100)
    order = rng.permutation(len(rows))
    yield partial(ops.gather, rows, order)
    yield partial(ops.scatter_add, rows, order, rows)
    yield partial(ops.segment_sum, rows, np.sort(ids[: len(rows)]))
    yield partial(ops.unsorted_segment_sum, x, ids, 1000)
    yield partial(ops.bincount, ids)
    yield partial(ops.unique, ids)
    yield partial(ops.top_k, rows, 5)
    yield partial(ops.cumsum, x)
    yield partial(ops.dynamic_partition, x, ids % 4, count=4)


def make_tensor_file_calls(scale):
    with tempfile.NamedTemporaryFile() as file:
        for module in opsrt.onnx, opsrt.tf:
            module.save_tensor(file.name, np.ones(25 * 10**6 * scale, np.float32))
            yield partial(module.load_tensor, file.name)


def measure_cost(call):
    """Return the median milliseconds of `call`, and its peak megabytes, outputs included."""
    call()
    milliseconds = 1e3 * statistics.median(time_call(call) for _ in range(3))
    buffers._pool.reset()  # a recycled buffer would not count as an allocation
    tracemalloc.start()
    call()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return milliseconds, peak_bytes / 1e6


def main():
    table_lines = [
        "| Op | Usual input | ms | Peak MB | Time at 10x | Peak at 10x |",
        "|---|---|--:|--:|--:|--:|",
    ]
    groups = {
        f"{LINE_COUNT:,} lines": make_string_calls,
        "10M elements": make_indexing_calls,
        "100 MB of ONNX, then of TensorFlow": make_tensor_file_calls,
    }
    for input_description, make_calls in groups.items():
        usual_costs = [(call.func.__name__, *measure_cost(call)) for call in make_calls(1)]
        large_costs = map(measure_cost, make_calls(10))
        for (name, ms, peak), (large_ms, large_peak) in zip(usual_costs, large_costs, strict=True):
            cells = f"{ms:.1f}", f"{peak:.1f}", f"{large_ms / ms:.1f}x", f"{large_peak / peak:.1f}x"
            table_lines.append(report.format_cells(name, input_description, *cells))
            print(table_lines[-1], flush=True)
    report.replace_section(report.TABLES_PAGE, "scaling", "\n".join(table_lines))


if __name__ == "__main__":
    with opsrt.config(engine="compiled"):
        main()
