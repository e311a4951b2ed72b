import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

import opsrt
from opsrt import ops
from tests.support import run_python

RED = [255, 0, 0]
LARGE_INTEGER = 2**53 + 1


def make_palette_image(mode="P"):
    image = Image.new(mode, (4, 3), 1 if mode == "P" else (1, 128))
    image.putpalette([0, 0, 0, *RED])
    return image


class ArrowStreamExporter:
    """Implements only Arrow's C stream interface."""

    def __init__(self, column):
        self.column = pa.chunked_array([column])

    def __arrow_c_stream__(self, requested_schema=None):
        return self.column.__arrow_c_stream__(requested_schema)


class ArrowArrayExporter:
    """Implements only Arrow's C array interface."""

    def __init__(self, column):
        self.column = column

    def __arrow_c_array__(self, requested_schema=None):
        return self.column.__arrow_c_array__(requested_schema)


# For each mode: the stored samples, the expected pixel, and the error of the colour conversion.
PIXEL_BY_MODE = {
    "1": (1, True, 0),
    "L": (7, 7, 0),
    "LA": ((7, 128), [7, 128], 0),
    "La": ((51, 51), [255, 51], 0),
    "I": (-70000, -70000, 0),
    "F": (0.5, 0.5, 0),
    **dict.fromkeys(["I;16", "I;16B", "I;16L", "I;16N"], (4007, 4007, 0)),
    "RGB": ((255, 0, 0), RED, 0),
    "RGBA": ((255, 0, 0, 51), [*RED, 51], 0),
    "RGBa": ((51, 0, 0, 51), [*RED, 51], 0),
    "RGBX": ((255, 0, 0, 9), RED, 0),
    "CMYK": ((0, 255, 255, 0), RED, 0),
    "HSV": ((0, 255, 255), RED, 0),
    "YCbCr": ((76, 85, 255), RED, 2),
    "LAB": ((138, 128 + 81, 128 + 70), RED, 6),
}


def test_every_pillow_mode_is_covered():
    assert {*PIXEL_BY_MODE, "P", "PA"} == set(Image.MODES)


@pytest.mark.parametrize("mode", PIXEL_BY_MODE)
def test_pillow_image_gives_its_colors(mode):
    stored, expected, tolerance = PIXEL_BY_MODE[mode]
    pixels = ops.identity(Image.new(mode, (4, 3), stored))
    assert pixels.shape == (3, 4, *np.shape(expected))
    np.testing.assert_allclose(pixels[2, 3].astype(float), expected, rtol=0, atol=tolerance)


def test_palette_image_gives_its_colors():
    image = make_palette_image()
    assert ops.image_resize(image, (1, 1)).tolist() == [[RED]]
    assert ops.image_resize([image, image], (1, 1)).tolist() == [[[RED]]] * 2
    assert ops.identity(make_palette_image("PA"))[0, 0].tolist() == [*RED, 128]
    image.info["transparency"] = 1
    assert ops.identity(image)[0, 0].tolist() == [*RED, 0]


def test_bilevel_image_has_canonical_booleans(engine):
    mask = Image.fromarray(np.uint8([[0, 255]])).convert("1")
    assert ops.cast(mask, "int32").tolist() == [[0, 1]]
    assert ops.identity(mask).view(np.uint8).tolist() == [[0, 1]]


INTEGER_COLUMNS = {
    "Arrow": pa.array,
    "Arrow chunks": lambda values: pa.chunked_array([values[:1], values[1:]], pa.int64()),
    "Arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "Arrow null in dictionary": lambda values: pa.array(values).dictionary_encode("encode"),
    "Arrow runs": lambda values: pa.RunEndEncodedArray.from_arrays([1, 2], pa.array(values)),
    "C array": lambda values: ArrowArrayExporter(pa.array(values)),
    "C stream": lambda values: ArrowStreamExporter(pa.array(values)),
    "pandas nullable": lambda values: pd.Series(values, dtype="Int64"),
    "pandas array": lambda values: pd.array(values, dtype="Int64"),
    "pandas on Arrow": lambda values: pd.Series(values, dtype="int64[pyarrow]"),
    "pandas categories": lambda values: pd.Series(values, dtype="Int64").astype("category"),
    "Polars": pl.Series,
    "list": list,
}


@pytest.mark.parametrize("make_column", INTEGER_COLUMNS.values(), ids=INTEGER_COLUMNS)
def test_integer_column_is_exact_and_rejects_nulls(make_column):
    result = ops.identity(make_column([LARGE_INTEGER, 2]))
    assert (result.dtype, result.tolist()) == (np.int64, [LARGE_INTEGER, 2])
    with pytest.raises(opsrt.ArgumentError, match=r"^identity: .* missing value at \[1\]"):
        ops.identity(make_column([LARGE_INTEGER, None]))


@pytest.mark.parametrize("make_column", [pa.array, pd.Series, pl.Series])
def test_nan_is_not_a_null(make_column):
    np.testing.assert_array_equal(ops.identity(make_column([np.nan, 1.0])), [np.nan, 1.0])


@pytest.mark.parametrize("make_table", [pa.table, pa.record_batch, pd.DataFrame, pl.DataFrame])
def test_table_is_a_matrix_of_exact_values(make_table):
    assert ops.identity(make_table({"a": [1, 2], "b": [0.5, 4]})).tolist() == [[1, 0.5], [2, 4]]
    for value in LARGE_INTEGER, 2**63 - 1:
        with pytest.raises(opsrt.DTypeError, match=f"column 'a' whose value {value} would"):
            ops.identity(make_table({"a": [value], "b": [0.5]}))
    with pytest.raises(opsrt.ArgumentError, match=r"column 'b' that has a missing value at \[1\]"):
        ops.identity(make_table({"a": ["w", "x"], "b": ["y", None]}))
    with pytest.raises(opsrt.DTypeError, match="compatible dtypes"):
        ops.identity(make_table({"a": [1], "b": ["y"]}))


def test_fixed_size_lists_are_a_matrix():
    dtype = pl.Array(pl.Int32, 2)
    assert ops.identity(pl.Series([[1, 2], [3, 4]], dtype=dtype)[1:]).tolist() == [[3, 4]]
    with pytest.raises(opsrt.ArgumentError, match=r"missing value at \[3\]"):
        ops.identity(pl.Series([[1, 2], [3, None]], dtype=dtype))


def test_unrepresentable_column_is_an_op_error():
    for column in pl.Series([2**100], dtype=pl.Int128), pa.array([[1], [2, 3]]):
        with pytest.raises(opsrt.OpError, match=r"^identity: "):
            ops.identity(column)


def test_polars_text_is_not_padded_to_the_longest_string():
    strings = ["a"] * 20_000 + ["b" * 5_000]
    column = pl.Series(strings)
    with opsrt.config(engine="numpy"):
        ops.identity(column[:2])
        tracemalloc.start()
        result = ops.identity(column)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert result.tolist() == strings
    assert peak_bytes < 10 * 2**20


def test_polars_columns_do_not_need_pyarrow():
    code = r"""
        import sys
        sys.modules["pyarrow"] = None
        import polars as pl
        from opsrt import ops
        print([ops.identity(pl.Series([x])).item() for x in (1, "a\0", b"b\0")])
    """
    assert run_python(code) == repr([1, "a\0", b"b\0"])


MASKED = np.ma.array([1, 2], mask=[False, True])


class MaskedArrayExporter:
    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "value",
    [MASKED, [MASKED, MASKED], [[3, 4], MASKED], [1.0, np.ma.masked], MaskedArrayExporter()],
    ids=["array", "list of arrays", "mixed list", "constant", "exporter"],
)
def test_masked_elements_are_rejected(value):
    with pytest.raises(opsrt.ArgumentError, match="masked elements"):
        ops.identity(value)


def test_masks_are_checked_in_attributes_plans_and_outputs():
    unmasked = np.ma.array([1, 2])
    assert ops.reshape(np.ones(2), unmasked).shape == (1, 2)
    with pytest.raises(opsrt.ArgumentError, match="'shape' needs"):
        ops.reshape(np.ones(2), MASKED)
    with pytest.raises(opsrt.ArgumentError, match="'k' needs"):
        ops.top_k([1, 2], MASKED[1:])
    with pytest.raises(opsrt.ArgumentError, match="masked elements"):
        ops.identity.configure(unmasked)(MASKED)
    with pytest.raises(opsrt.ArgumentError, match="'out' has masked elements"):
        ops.identity(unmasked, out=MASKED.copy())
