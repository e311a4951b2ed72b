"""The loop builder's special paths compile, and give the result of the kernel on NumPy."""

from itertools import combinations

import numpy as np
import pytest

import opsrt
from opsrt.engine.codegen.nest import NestEmitter
from opsrt.engine.execution import compiled
from opsrt.engine.ir.indices import to_subscript
from opsrt.engine.loops.gather_plans import LocatedView, plan_gathers
from opsrt.engine.loops.instructions import Access, GatheredAxis
from opsrt.engine.loops.schedule import schedule_kernel
from opsrt.testing import laid_out
from tests.engine.executables import trace_executable, use_compiled_engine


def make_random_array(shape, dtype="uint8"):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def assert_compiles_correctly(kernel, *arrays):
    """Compare the whole result and a window of it, each computed on three threads."""
    (executable, operands), expected = trace_executable(kernel, arrays), kernel(*arrays)
    region = tuple(range(n // 3, n - n // 4) if n > 8 else range(n) for n in expected.shape)
    out, expected_out = np.zeros_like(expected), np.zeros_like(expected)
    window = to_subscript(region)
    with use_compiled_engine(thread_count=3):
        assert executable.compile()
        np.testing.assert_array_equal(executable.run(operands)[0], expected, strict=True)
        executable.restrict(region).write_into(operands, [out[window]])
    expected_out[window] = expected[window]
    np.testing.assert_array_equal(out, expected_out)


def schedule_nests(executable, operands, out):
    """Return the loop nests of the only kernel of ``executable``, when it writes to ``out``."""
    ((kernel, runner, *_),) = executable.steps
    strides = {node: operands[node.params.slot].strides for node in runner.inputs}
    schedules = schedule_kernel(kernel, strides | {kernel.roots[0]: out.strides})
    return [schedule.nest for schedule in schedules]


def apply_asymmetric_stencil(image, radius, border):
    p, (y, x) = opsrt.stencil(image, radius, border, 9), radius
    return p[-y, x] + p[y, 0] * 3 + p[0, -x] * 5 + p[y, x // 2] * 7


@pytest.mark.parametrize("border", ["replicate", "reflect", "constant"])
@pytest.mark.parametrize(
    ("shape", "key"),
    [
        ((41, 301), np.s_[::2, ::2]),
        ((40, 150, 3), np.s_[1::2, 1::2]),
        ((3, 2), np.s_[::2, ::2]),
        ((50, 200), np.s_[4::3, 2:-9]),
        ((30, 400), np.s_[2:-2, 3::5]),
    ],
    ids=str,
)
def test_strided_and_cropped_stencils(shape, key, border):
    def kernel(image):
        return apply_asymmetric_stencil(
            apply_asymmetric_stencil(image, (2, 0), border), (1, 2), border
        )[key]

    assert_compiles_correctly(kernel, make_random_array(shape, "uint16"))


@pytest.mark.parametrize("border", ["reflect", "constant"])
def test_a_chain_of_downsampling_stencils(border):
    def kernel(image):
        half = apply_asymmetric_stencil(image.astype(np.int16), (2, 2), border)[1::2, ::2]
        return apply_asymmetric_stencil(half, (1, 2), border)[::2, 1::2]

    assert_compiles_correctly(kernel, make_random_array((91, 400)))


def test_a_border_value_outside_the_range_of_the_dtype_before_a_cast():
    def kernel(image):
        return opsrt.stencil(image.astype(np.int16), 1, "constant", -300)[1, -1][::2, ::2]

    assert_compiles_correctly(kernel, make_random_array((9, 100)))


@pytest.mark.parametrize(
    ("dtype", "channels", "layout"),
    [
        ("uint8", 1, "contiguous"),
        ("uint8", 3, "contiguous"),
        ("uint8", 3, "reversed"),
        ("uint8", 4, "transposed"),
        ("int16", 3, "strided"),
        ("float32", 3, "contiguous"),
        ("float64", 2, "contiguous"),
    ],
)
def test_neighbouring_samples(dtype, channels, layout):
    def kernel(image, y, x):
        y, x = (y * 5 + x) % 13 - 2, (x * 3 + y) % 17 - 2

        def mix_neighbours(plane):
            taps = plane[:-1, :-1], plane[:-1, 1:], plane[1:, :-1], plane[1:, 1:]
            a, b, c, d = (opsrt.sample(tap, y, x) for tap in taps)
            return np.where(y > x, a + b * 3, c * 5 + d * 7)

        return opsrt.merge_channels(list(map(mix_neighbours, opsrt.split_channels(image))))

    assert_compiles_correctly(
        kernel,
        laid_out(make_random_array((9, 11, channels), dtype), layout),
        *make_random_array((2, 2, 600), "int32"),
    )


@pytest.mark.parametrize("entry_count", [1, 100, 256, 300])
def test_a_table_of_bytes(entry_count):
    assert_compiles_correctly(
        opsrt.sample, make_random_array((entry_count, 2))[::-1, 0], np.arange(777).astype(np.uint8)
    )


def test_samples_of_samples():
    def kernel(table, x):
        inner = opsrt.sample(table, (x * 3 + 1) % 7 + x // 2)
        return opsrt.sample(table, inner) + inner

    assert_compiles_correctly(kernel, make_random_array(200), make_random_array(700, "int32"))


@pytest.mark.parametrize("itemsize", [1, 2, 4, 8])
def test_a_packed_load_stays_between_its_first_and_last_elements(itemsize):
    access = Access(0, (), np.dtype(f"u{itemsize}"))
    for count in 1, 2, 3:
        for offsets in combinations([0, 1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 100], count):
            parameters, axes = {}, (GatheredAxis(5, False),)
            views = [LocatedView(access, axes, offset, (128,)) for offset in offsets]
            for offset, plan in zip(offsets, plan_gathers(views, parameters), strict=True):
                start = parameters["packed load", plan.packed_load]
                assert offsets[0] <= start == offset - plan.byte_offset
                assert offset + itemsize <= start + plan.load_bytes <= offsets[-1] + itemsize


@pytest.mark.parametrize("channels", [2, 4, 6])
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_even_numbers_of_channels(dtype, channels):
    def kernel(image):
        first, *rest = opsrt.split_channels(image)
        return opsrt.merge_channels([*rest, (first.astype(np.int32) * 3).astype(dtype)])

    assert_compiles_correctly(kernel, make_random_array((150, channels), dtype))


@pytest.mark.parametrize("length", [40, 45], ids=["inside", "clamped"])
def test_whole_rows_of_a_table(length):
    def kernel(table, ids):
        _, columns = opsrt.coordinates((len(ids), length), table)
        return opsrt.sample(table, ids[:, None] - 100, columns)

    assert_compiles_correctly(
        kernel, make_random_array((50, 40), "float32"), make_random_array(30, "int32")
    )


@pytest.mark.parametrize(
    ("channels", "used_count"), [(3, 3), (3, 1), (4, 3), (6, 6), (7, 5), (8, 7)]
)
def test_interleaved_bytes_that_are_widened(channels, used_count):
    def kernel(image):
        parts = opsrt.split_channels(image.astype(np.float32))[:used_count]
        return sum(part * 3**k for k, part in enumerate(parts))

    assert_compiles_correctly(kernel, make_random_array((157, channels)))


def test_fortran_order_is_followed_when_the_output_has_it():
    image = np.asfortranarray(make_random_array((70, 90, 3)))
    out = np.zeros_like(image)
    executable, operands = trace_executable(lambda x: x + 1, [image])
    (nest,) = schedule_nests(executable, operands, out)
    assert [stream.pitch for stream in nest.streams] == [1, 1]
    with opsrt.config(engine="compiled"):
        executable.write_into(operands, [out])
    np.testing.assert_array_equal(out, image + 1)


def test_rows_shorter_than_a_vector():
    assert_compiles_correctly(
        lambda x: x[:, 1:] * x[:, :-1], make_random_array((20, 13), "float32")
    )


def test_a_comparison_that_is_always_true_can_be_updated_in_place():
    def kernel(x):
        mask = x > -1
        mask &= x < 100
        return mask

    assert_compiles_correctly(kernel, make_random_array(70))


def test_bitcasts_between_integers_and_floats():
    assert_compiles_correctly(
        lambda n: ((n - 100) << 23).view(np.float32) * 2, make_random_array(70, "int32") // 2 + 101
    )
    assert_compiles_correctly(lambda x: x.view(np.int32), make_random_array(70, "float32"))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_non_temporal_stores_at_any_alignment(channels, dtype, monkeypatch):
    monkeypatch.setattr(compiled, "_should_stream", lambda *_: True)

    def kernel(image):
        return opsrt.merge_channels([image[:, 1:] + k for k in range(channels)])

    image = make_random_array((3, 1900), dtype)
    (executable, operands), expected = trace_executable(kernel, [image]), kernel(image)
    for offset in range(65):
        memory = np.zeros(expected.nbytes + 130, np.uint8)
        out = np.ndarray(expected.shape, dtype, memory, offset)
        with opsrt.config(engine="compiled"):
            executable.write_into(operands, [out])
        assert memory.tobytes() == bytes(offset) + expected.tobytes() + bytes(130 - offset)


def test_many_strided_channels_make_a_short_loop():
    def kernel(image):
        first, *rest = opsrt.split_channels(image)
        return opsrt.merge_channels([*rest, first])

    image = make_random_array((32, 300, 20)).transpose(1, 2, 0)[:, ::3]
    assert_compiles_correctly(kernel, image)
    nests = schedule_nests(*trace_executable(kernel, [image]), kernel(image).copy())
    assert sum(NestEmitter(nest, 64).text.count("\n") for nest in nests) < 5000
