import gc
import inspect
import pickle
import sys
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pytest
from PIL import Image

import opsrt
from opsrt import Arg, Spec, ops

RGB = np.random.default_rng(0).random((4, 5, 3), np.float32)
GRAY = (RGB[..., 0] * 255).astype(np.uint8)


class Partition(NamedTuple):
    low: opsrt.Array
    high: opsrt.Array


@opsrt.op(shape=lambda: ((None,), (None,)), dtype=lambda x: (x, x))
def split_at(x: opsrt.Numbers, pivot: Annotated[float, Arg("t")] = 0.0) -> Partition:
    return Partition(x[x < pivot], x[x >= pivot])


@opsrt.op(shape=lambda: (), dtype=lambda: "text")
def echo(
    *arrays: opsrt.Numbers,
    mode: Annotated[Literal["a", "b"], Arg("i", codes=("a", "b"))] = "a",
    size: tuple[int, int] = (1, 1),
    gain: float = 1.0,
    flag: bool = False,
    dtype: opsrt.DType = "int8",
    word: str = "",
) -> opsrt.Text:
    return np.array(f"{len(arrays)} {mode} {size} {gain} {flag} {dtype} {word}", "T")


def test_every_argument_list_fills_its_slots():
    lists = {"iargs": [1, 2, 3], "targs": [4], "bargs": [True], "dargs": [5], "sargs": ["w"]}
    assert opsrt.call("echo", 1, 2, **lists) == "2 b (2, 3) 4.0 True float32 w"
    assert opsrt.call("split_at", [1, 2, 3], targs=[3]).low.tolist() == [1, 2]
    assert opsrt.call("split_at", [1, 2, 3], 2, targs=[3]).low.tolist() == [
        1
    ]  # the input takes precedence


def test_registry_lookup():
    assert opsrt.get("rgb_to_yuv") is ops.rgb_to_yuv
    assert {"derivative", "echo"} <= set(opsrt.names())
    assert [slot.name for slot in ops.rgb_to_yuv.slots] == ["image", "axis"]
    assert list(inspect.signature(ops.rgb_to_yuv).parameters) == ["image", "axis", "out"]
    assert not hasattr(ops, "no_such_op")
    with pytest.raises(opsrt.UnknownOpError, match="did you mean 'rgb_to_yuv'"):
        opsrt.call("rgb_to_yub", RGB)


class DLPackExporter:
    def __dlpack__(self, **options):
        return GRAY.__dlpack__(**options)

    def __dlpack_device__(self):
        return GRAY.__dlpack_device__()


@pytest.mark.parametrize(
    "image",
    [GRAY.tolist(), Image.fromarray(GRAY), DLPackExporter(), GRAY.astype(">u2"), GRAY.T.copy().T],
)
def test_inputs_can_be_any_array_like(image):
    padded = np.pad(GRAY.astype(int), ((0, 0), (1, 1)), "edge")
    np.testing.assert_array_equal(
        ops.derivative(image, direction="x"), padded[:, 2:] - padded[:, :-2]
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda out: ops.rgb_to_yuv(GRAY[:, :3], out=out),
            opsrt.DTypeError,
            "uint8.*convert_image_dtype",
        ),
        (lambda out: ops.rgb_to_yuv([255, 0, 0], out=out), opsrt.DTypeError, "convert_image_dtype"),
        (
            lambda out: ops.rgb_to_yuv(RGB[..., :2], out=out),
            opsrt.ShapeError,
            r"3 channels.*\(4, 5, 2\)",
        ),
        (lambda out: ops.rgb_to_yuv(out=out), opsrt.ArgumentError, "'image' is missing"),
        (lambda out: ops.rgb_to_yuv(RGB, 0, out=out), opsrt.ArgumentError, "axis by keyword"),
        (
            lambda out: ops.rgb_to_yuv(RGB, axes=0, out=out),
            opsrt.ArgumentError,
            "did you mean 'axis'",
        ),
        (lambda out: ops.rgb_to_yuv(RGB, axis=2.0, out=out), opsrt.ArgumentError, "an integer"),
        (lambda out: ops.rgb_to_yuv(RGB[1:], out=out), opsrt.ShapeError, "'out' needs shape"),
        (
            lambda out: ops.rgb_to_yuv(RGB.astype(float), out=out),
            opsrt.DTypeError,
            "'out' needs dtype",
        ),
        (lambda out: ops.rgb_to_yuv(RGB, out=(out, out)), opsrt.ArgumentError, "1 array"),
        (
            lambda out: ops.rgb_to_yuv(RGB, out=np.broadcast_to(out, out.shape)),
            opsrt.ArgumentError,
            "writ",
        ),
        (lambda out: ops.rgb_to_yuv([[1.0], []], out=out), opsrt.ShapeError, "regular"),
        (
            lambda out: ops.rgb_to_yuv(np.ma.masked_less(RGB, 1), out=out),
            opsrt.ArgumentError,
            "masked",
        ),
        (
            lambda out: opsrt.call("rgb_to_yuv", RGB, iargs=[2, 0], out=out),
            opsrt.ArgumentError,
            "too many",
        ),
        (
            lambda out: opsrt.call("rgb_to_yuv", RGB, iargs=[2], axis=2),
            opsrt.ArgumentError,
            "twice",
        ),
    ],
)
def test_invalid_call_names_its_cause_and_leaves_out_unchanged(call, error, message):
    out = np.ones_like(RGB)
    with pytest.raises(error, match=f"^rgb_to_yuv: .*{message}"):
        call(out)
    assert (out == 1).all()


def test_outputs_may_not_share_memory():
    interleaved = np.zeros((*RGB.shape, 2), np.float32)
    gx, gy = ops.derivative(RGB, out=(interleaved[..., 0], interleaved[..., 1]))
    np.testing.assert_array_equal([gx, gy], ops.derivative(RGB))
    with pytest.raises(opsrt.ArgumentError, match="share memory"):
        ops.derivative(RGB, out=(gx, gx))


def test_out_can_overlap_an_input(engine):
    buffer = np.random.default_rng(1).random((41, 70, 3))
    for op, options in (ops.rgb_to_yuv, {}), (ops.derivative, {"direction": "y"}):
        for target in buffer[:40], buffer[1:], buffer[39::-1]:
            expected = op(buffer[:40], **options)
            assert op(buffer[:40], **options, out=target) is target
            np.testing.assert_array_equal(target, expected)


def test_call_cache_distinguishes_equal_values():
    x = np.zeros(1, np.int8)
    assert [echo(x, gain=gain).item().split()[4] for gain in (0.0, -0.0)] == ["0.0", "-0.0"]
    assert [ops.add(x, one).dtype for one in (1, 1.0, np.int16(1))] == [np.int8, float, np.int16]
    assert [ops.reshape(np.ones(6), np.array(s)).shape for s in ([2, 3], [3, 2])] == [
        (2, 3),
        (3, 2),
    ]


def test_caches_do_not_keep_text_alive():
    lines = np.array(["a long line of text, stored apart from the array"], "T")
    dtype, unshared = lines.dtype, object()
    ops.compat_string_split(lines, " ")
    del lines
    gc.collect()
    assert sys.getrefcount(dtype) == sys.getrefcount(unshared)


def test_inference():
    assert ops.rgb_to_yuv.infer(Spec((None, 2, None), "f")) == Spec((None, 2, 3), "float32")
    assert ops.derivative.infer(Spec(None, "uint8")) == (Spec(None, "int16"),) * 2
    assert split_at.infer(Spec((3,), "int8")).high == Spec((None,), "int8")
    assert split_at.infer(np.int8([-1, 2, 3])).high == Spec((2,), "int8")
    with pytest.raises(opsrt.ShapeError, match="3 channels"):
        ops.rgb_to_yuv.infer(Spec((None, 4), "float32"))


def test_plan_writes_only_its_window(engine):
    gray = np.random.default_rng(2).integers(0, 256, (9, 80), np.uint8)
    plan = ops.derivative.configure(Spec(gray.shape, "uint8"), border="undefined")
    plan = pickle.loads(pickle.dumps(plan))
    assert plan.border == (1, 1, 1, 1)
    assert plan.valid_region == plan.window == (slice(1, 8), slice(1, 79))
    full_result, window = ops.derivative(gray).gx, (slice(1, 4), slice(5, 70))
    np.testing.assert_array_equal(plan(gray).gx, np.pad(full_result[1:-1, 1:-1], 1))
    gx, gy = np.full((2, *gray.shape), 7, np.int16)
    expected = gx.copy()
    expected[window] = full_result[window]
    plan(gray, out=(gx, gy), window=window)
    for invalid_window in (slice(0, 4),), (slice(1, 9),), (slice(5, 2),), (slice(1, 4, 2),), (1, 2):
        with pytest.raises(opsrt.ArgumentError, match="window"):
            plan(gray, out=(gx, gy), window=invalid_window)
    np.testing.assert_array_equal(gx, expected)
    with pytest.raises(opsrt.ShapeError, match="plan"):
        plan(gray[1:])
    with pytest.raises(opsrt.ShapeError, match="every size"):
        ops.derivative.configure(Spec((None, 3), "uint8"))


def test_oversized_output_is_rejected_before_allocation():
    huge = np.broadcast_to(np.float32(0), (10**6, 10**6, 3))
    with pytest.raises(opsrt.ShapeError, match="max_bytes"):
        ops.rgb_to_yuv(huge)


@pytest.mark.parametrize("options", [{"engine": "gpu"}, {"threads": 0}, {"threads": 1.5}])
def test_invalid_settings_are_rejected(options):
    with pytest.raises(opsrt.ArgumentError), opsrt.config(**options):
        pass


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
def test_only_elementwise_ops_keep_fortran_order(engine):
    x = np.asfortranarray(np.arange(60.0).reshape(4, 5, 3))
    with opsrt.config(engine=engine):
        product, mixed = ops.multiply(x, x[0, 0]), ops.add(x, x.copy())
        yuv, blurred = ops.rgb_to_yuv(x), ops.box3x3(x)
    assert (product == x * x[0, 0]).all() and (yuv == ops.rgb_to_yuv(x.copy())).all()
    assert product.flags.f_contiguous and yuv.flags.f_contiguous
    assert mixed.flags.c_contiguous and blurred.flags.c_contiguous


def test_variadic_inputs_can_be_one_list():
    a, b = np.ones(2), np.zeros(2)
    for _ in range(2):
        assert ops.concat([a, b]).tolist() == np.concat([a, b]).tolist()
        assert ops.stack(([1, 2], [3, 4]), axis=1).tolist() == [[1, 3], [2, 4]]
    assert ops.string_join([["a", "b"], ["c", "d"]], separator="-").tolist() == ["a-c", "b-d"]


def test_empty_object_array_is_compatible_with_text():
    assert ops.vocabulary_lookup(np.empty(0, object), ["a"]).shape == (0,)


def test_a_traced_op_takes_more_than_32_axes():
    pixel = np.array([[[0.2, 0.5, 0.9]]])
    expected = ops.adjust_hue(pixel, 0.1)
    with opsrt.config(engine="numpy"):
        result = ops.adjust_hue(pixel.reshape((1,) * 33 + (3,)), 0.1)
    assert (result.ndim, result.ravel().tolist()) == (34, expected.ravel().tolist())


def test_too_many_axes_are_a_shape_error():
    max_rank_array = np.ones((1,) * 64)
    for call in (
        lambda: ops.gather(max_rank_array, [[0]], 0),
        lambda: ops.top_k(max_rank_array, 1),
    ):
        with opsrt.config(engine="numpy"), pytest.raises(opsrt.ShapeError):
            call()
