"""Each supported use of NumPy compiles, and each other one still gives NumPy's result."""

import numpy as np
import pytest

import opsrt
from tests.engine.tracing.numpy_snippets import APPROXIMATE, EXACT, list_snippets
from tests.engine.tracing.support import (
    INPUTS,
    assert_compiled,
    assert_matches,
    check_fused,
    check_traced,
    compile_snippet,
    split_lines,
)

CASES = [(source, 0) for source in list_snippets(EXACT)]
CASES += [(source, 4) for source in list_snippets(APPROXIMATE)]

OPAQUE_SNIPPETS = """
    np.sort(x * 2, axis=1) + 1, np.argsort(-x, kind="stable"), np.median(x + 1, axis=0)
    out = x * 2; view = out[0]; out.sort(); view + 1
    np.fft.irfft(np.fft.rfft(doubles * 2) * 0.5) + 1
    np.linalg.solve(doubles[:, :4] + 9 * np.eye(4), doubles * 2) - 1
    np.linalg.svd(x * 2).S * 2, np.linalg.slogdet(x[:, :4]).sign
    x * 2 if (x + 1).sum() > 0 else x * 3
    x[x > 0] * 2, (x + 1)[mask].sum(), np.nonzero(x > 0), np.where(x > 0), x[row[:4] > 0]
    np.unique(ints * 2, return_counts=True)[1] + 1, np.bincount(octets.ravel() % 4) * 2
    x[: int(ints.max()) % 3 + 1] * float(x.sum()), row[indices[0]], [1, 2, 3, 4][indices[0]]
    (x + 1).tolist(), (x + 1)[0, 0].item(), f"{x.sum():.2f}", str(x + 1), (x + 1).tobytes()
    np.searchsorted(np.sort(row), x * 2), np.percentile(x + 1, 30), np.convolve(row + 1, row)
    special.gammaln(positive + 1) * 2, special.softmax(x * 0, axis=1), np.gcd(ints + 1, 6)
    np.apply_along_axis(lambda line: line[::-1] * 2, 1, x + 1), np.vectorize(max)(x, y + 1)
    np.pad(x + 1, 1, "mean"), np.pad(x, 1, "reflect", reflect_type="odd")
    np.interp(x, [0, 1], [2, 4], period=2), np.add.reduceat(row * 2, [0, 2]), np.subtract.reduce(x)
    out = x + 1; out[mask] = np.arange(mask.sum()); out
    out = x + 1; out[mask] = y[mask][::-1]; out
    out = x + 1; out[mask] = y[mask] - y[mask].max(); out
    out = x + 1; np.put(out, [0, 7], 5); np.putmask(out, mask, y); out.flat[3] = 8; out
    out = x + 1; out.view(np.uint32)[0] = 0; out * 2
    np.strings.str_len(ints.astype("T")) + 1, ints.astype("m8[s]") * 2, ints.astype(object) ** 30
    np.emath.sqrt(x), np.emath.log(x - 9), np.ma.masked_less(x + 1, 0).sum()
    np.array_equal(x + 1, 1 + x), np.allclose(x, y), 1.5 in x + 1, np.r_[row * 2, 1]
    np.fmod(ints, 4), 2 ** (octets % 7), doubles.astype("float16"), np.exp(z), z.prod(0)
    np.float64(x), np.minimum.reduce([x, y]), row[x.argmax() % 6], np.modf(x), np.frexp(x)
    x[mask] + y[mask[::-1]], np.concatenate([x[mask], y[~mask]]), x * 2, x[mask]
    out = ints.copy(); out[ints > 0] = ints[ints > 0] ** ints[ints > 0]; out
    [0] * indices.max(), indices[0] * (1, 2), {3: 5}[indices[0]], x.sum().is_integer()
    bytes(memoryview(x + 1)), np.frombuffer(x + 1, np.uint8), np.concatenate([row, 0.1], None)
    np.sum(x * 1.1, axis=0, out=np.zeros(6))
    out = x * 2; out.flat = 3; out + 1
    isinstance(x + 1, np.ndarray), np.isscalar(x.sum()), np.ndim(x), (x + 1).nbytes, np.size(x)
"""

REJECTED_SNIPPETS = """
    x + row[:5]
    x[4]
    x[indices + 1]
    row[ints - 9] * 0
    out = x.copy(); out[indices - 4] = 0; out
    np.take_along_axis(x, index_grid * 3, 1)
    x[x]
    x[mask[:3]]
    x.reshape(5, 5)
    x.sum(2)
    x.sum(0, out=np.zeros_like(x))
    empty.max(0)
    empty.argmin()
    octets + 300
    ints ** (ints - 20)
    x & y
    mask - mask
    out = ints.copy(); out += 0.5; out
    out = row.copy(); out += x; out
    out = x.copy(); out[0] = y[:2]; out
    out = octets.copy(); out[0] = 300; out
    out = np.broadcast_to(row * 2, (4, 6)); out[0] = 1; out
    out = sliding_window_view(row * 2, 2); out[0] = 1; out
    np.concatenate([x, row])
    x @ y
    np.nanargmax(nans * np.nan)
    1 if x > 0 else 0
"""


@pytest.mark.parametrize(("source", "max_ulps"), CASES)
def test_snippet_is_traced_and_compiled(source, max_ulps):
    function, inputs = compile_snippet(source)
    with opsrt.config(engine="numpy"):
        check_traced(function, *inputs, max_ulps=max_ulps)
        check_fused(function, *inputs, max_ulps=max_ulps)
    assert_compiled(function, *inputs)


def test_snippets_on_the_compiled_engine(request, subtests):
    stride = 1 if request.config.getoption("--deep") else 7
    for source, max_ulps in CASES[::stride]:
        function, inputs = compile_snippet(source)
        with opsrt.config(engine="compiled"), subtests.test(source):
            check_traced(function, *inputs, max_ulps=max_ulps)


@pytest.mark.parametrize("source", split_lines(OPAQUE_SNIPPETS))
def test_other_functions_run_on_numpy(source):
    function, inputs = compile_snippet(source)
    with opsrt.config(engine="numpy"):
        check_fused(function, *inputs)


@pytest.mark.parametrize("source", split_lines(REJECTED_SNIPPETS))
def test_what_numpy_rejects_raises_the_same_type(source, engine):
    function, inputs = compile_snippet(source)
    with pytest.raises((ValueError, TypeError, IndexError, OverflowError)) as plain:
        function(*inputs)
    builtin_type = next(base for base in plain.type.__mro__ if base.__module__ == "builtins")
    with pytest.raises(builtin_type):
        opsrt.fuse(function)(*inputs)


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "uint8",
        "int32",
        "uint64",
        "int64",
        "float16",
        "float32",
        "float64",
        "complex64",
    ],
)
def test_result_dtypes_are_numpys(dtype):
    def compute_results(a):
        scalars = [a + 1, a * 2.0, a / 2, a + np.int16(1), a * np.float32(2), np.where(a, a, 1)]
        reductions = [a.sum(0), a.real.prod(0), a.mean(0), a.var(0), a.cumsum(1), np.linalg.norm(a)]
        return [*scalars, *reductions, a @ a.T, abs(a), np.diff(a), np.pad(a, 1), np.exp(a)]

    with opsrt.config(engine="numpy"):
        check_traced(compute_results, (INPUTS["octets"] % 4).astype(dtype), max_ulps=4)


def test_nested_arguments_and_results(engine):
    def apply_layers(layers, x, *, options):
        for layer in layers:
            x = x * layer["gain"] + layer["offsets"][0]
        return {"output": x, "details": [(x.max(), options["name"]), None, 3]}

    x, row = INPUTS["x"], INPUTS["row"]
    layers = [{"gain": row, "offsets": (x, None)}, {"gain": 2, "offsets": [0.5]}]
    actual = opsrt.fuse(apply_layers)(layers, x, options={"name": "first"})
    assert_matches(actual, apply_layers(layers, x, options={"name": "first"}))
