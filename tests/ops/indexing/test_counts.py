from collections import Counter

import numpy as np
import pytest

import opsrt
from opsrt import ops


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [((), 10), ((4,), 10), ((12,), 12), ((0, 3), 3), ((3, 3), 3), ((4, 7), 7), ((9, 2), 2)],
)
def test_bincount_lengths(engine, lengths, expected):
    values = np.random.default_rng(0).integers(0, 10, (20, 30))
    counter = Counter(values.ravel().tolist())
    actual = opsrt.call("bincount", values, iargs=lengths)
    assert (actual.dtype, actual.tolist()) == (np.int32, [counter[k] for k in range(expected)])


def test_bincount_dtypes():
    assert ops.bincount([0, 0], [2**53, 1]) == 2**53 + 1
    assert ops.bincount(np.zeros(4096, int), dtype="float16") == 4096
    assert opsrt.call("bincount", [1], iargs=[0, 5, 6]).dtype == np.float64
    result = opsrt.call("bincount", [1, 7], np.array(3, np.int16), np.array(4, np.int16))
    assert (result.dtype, result.tolist()) == (np.int16, [0, 1, 0, 0])


@pytest.mark.parametrize("lengths", [(), (2,), (2, 2)])
def test_bincount_rejects_negative_values(engine, lengths):
    with pytest.raises(opsrt.ArgumentError, match="got -1 at position 2"):
        ops.bincount([0, 5, -1], None, *lengths)


def test_oversized_outputs_are_rejected():
    for call in lambda: ops.bincount([2**50]), lambda: ops.confusion_matrix([2**20], [0]):
        with pytest.raises(opsrt.ShapeError, match="over the limit"):
            call()


def test_confusion_matrix_counts_repeated_pairs(engine):
    labels, predictions = np.random.default_rng(1).integers(0, 4, (2, 200))
    counter = Counter(zip(labels.tolist(), predictions.tolist(), strict=True))
    expected = [[counter[row, column] for column in range(4)] for row in range(4)]
    assert ops.confusion_matrix(labels, predictions.astype(np.float32)).tolist() == expected
    weighted = ops.confusion_matrix(labels, predictions, np.full(200, 0.5), dtype="float32")
    assert (2 * weighted).tolist() == expected


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (([0, 0], [1, 2]), r"'predictions' needs values in \[0, 2\), got 2 at position 1"),
        (([0, -1], [1, 1]), "'labels' .* got -1 at position 1"),
        (([0.5], [1]), "'labels' needs integer values"),
        (([0], [1], [0.5]), 'pass dtype="float64"'),
    ],
)
def test_confusion_matrix_rejects_invalid_inputs(engine, inputs, message):
    with pytest.raises(opsrt.ArgumentError, match=message):
        ops.confusion_matrix(*inputs, num_classes=2)


def test_histogram_bins(engine):
    assert ops.histogram_fixed_width(np.arange(5), (0, 5), 2).tolist() == [3, 2]
    assert ops.histogram_fixed_width([-np.inf, np.inf, 1e300], (0, 1), 2).tolist() == [1, 2]
    assert ops.histogram_fixed_width([-1e308, 1e308], (-1.7e308, 1.7e308), 2).tolist() == [1, 1]
    x = np.random.default_rng(2).random(200_000)
    expected = np.bincount((x * 2**17).astype(int), minlength=2**17)
    np.testing.assert_array_equal(ops.histogram_fixed_width(x, (0, 1), 2**17), expected)


def test_histogram_rejects_invalid_inputs(engine):
    with pytest.raises(opsrt.ArgumentError, match="NaN, got one at position 1"):
        ops.histogram_fixed_width([0, np.nan], (0, 1))
    with pytest.raises(opsrt.ArgumentError, match="low < high"):
        ops.histogram_fixed_width([0.0], (1, 1))


@pytest.mark.parametrize(("dtype", "limit"), [("int8", 127), ("uint16", 65535), ("float16", 65504)])
def test_count_overflow_is_an_error(dtype, limit):
    values = np.append(np.ones(limit, int), 0)
    assert ops.bincount(values, dtype=dtype).tolist() == [1, limit]
    values[-1] = 1
    with pytest.raises(opsrt.ArgumentError, match=f"count {limit + 1} at position 1, got {dtype}"):
        ops.bincount(values, dtype=dtype)
    with pytest.raises(opsrt.ArgumentError, match=rf"count {limit + 1} at position \(1, 1\)"):
        ops.confusion_matrix(values, values, dtype=dtype)
