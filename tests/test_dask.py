import dask.array as da
import numpy as np
import pytest

import opsrt
from opsrt import ops
from opsrt.runtime.settings import get_settings
from tests.support import run_python

rng = np.random.default_rng(0)
RGB = rng.random((23, 70, 3), np.float32)
UNEVEN = ((1, 1, 0, 9, 11, 1), (33, 2, 35), 3)


def assert_computes_to(lazy, expected):
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert lazy.compute().tobytes() == expected.tobytes()


@pytest.mark.parametrize("border", ["replicate", "constant", "reflect", "undefined"])
@pytest.mark.parametrize("chunks", [UNEVEN, (2, 70, 1), -1])
def test_stencils_match_for_every_border_and_chunking(engine, border, chunks):
    options = {"size": 7, "border": border, "border_value": 2}
    lazy = ops.sobel(da.from_array(RGB, chunks), **options)
    for part, expected in zip(lazy, ops.sobel(RGB, **options), strict=True):
        assert_computes_to(part, expected)


@pytest.mark.parametrize("border", ["reflect", "undefined"])
def test_a_fused_function(engine, border):
    @opsrt.fuse
    def detect_edges(image, other):
        smooth = ops.gaussian5x5(ops.adjust_hue(image, 0.2), border=border)
        return (ops.magnitude(*ops.sobel(smooth, border=border)) * other + RGB[0])[::-2, :, 1]

    assert_computes_to(
        detect_edges(da.from_array(RGB, UNEVEN), da.from_array(RGB, 20)), detect_edges(RGB, RGB)
    )


def test_chunks_are_kept_and_only_neighbours_are_read():
    read_blocks = []

    def read_block(block_id=None):
        read_blocks.append(block_id)
        return np.ones((10, 10), np.uint8)

    image = da.map_blocks(read_block, chunks=((10,) * 6, (10,)), meta=np.empty((0, 0), np.uint8))
    blurred = ops.box3x3(image)
    assert (blurred.chunks, read_blocks) == (image.chunks, [])
    blurred.blocks[2].compute()
    assert sorted(read_blocks) == [(1, 0), (2, 0), (3, 0)]


def test_batches_views_and_data_dependent_sizes():
    batch = np.stack([RGB, RGB[::-1], RGB * 2])
    lazy = da.from_array(batch, (2, -1, -1, -1))
    assert_computes_to(ops.image_resize(lazy, (5, 6)), ops.image_resize(batch, (5, 6)))
    assert_computes_to(
        ops.warp_affine(lazy, [[1, 0.2, 0], [0, 1, 2]]),
        ops.warp_affine(batch, [[1, 0.2, 0], [0, 1, 2]]),
    )
    assert_computes_to(ops.transpose(lazy), batch.T)
    assert_computes_to(ops.derivative(lazy[:, :0]).gx, batch[:, :0])
    assert ops.unique(da.from_array(np.array([2, 1, 2]))).values.compute().tolist() == [2, 1]
    words = da.from_array(np.array(["Ab", "C"], "T"), 1)
    assert ops.string_lower(words).compute().tolist() == ["ab", "c"]


@pytest.mark.parametrize(
    ("call", "rechunk_argument"),
    [
        (lambda x: ops.image_resize(x.rechunk((5, -1, -1)), (4, 4)), "{0: -1}"),
        (lambda x: ops.rgb_to_yuv(x.rechunk((5, 5, 1))), "{2: -1}"),
        (lambda x: ops.warp_affine(x.rechunk((-1, 9, -1)), np.eye(2, 3)), "{1: -1}"),
        (lambda x: ops.canny(x.astype(np.uint8).rechunk((9, 9, 3)), 1, 2), "{0: -1, 1: -1}"),
    ],
)
def test_an_op_that_cannot_be_split_names_the_rechunk(call, rechunk_argument):
    with pytest.raises(opsrt.ShapeError) as error_info:
        call(da.from_array(RGB))
    assert f".rechunk({rechunk_argument})" in str(error_info.value)


def test_each_chunk_takes_one_thread():
    @opsrt.op(shape=lambda x: x, dtype=lambda x: x, batch=lambda x: len(x))
    def thread_count(x: opsrt.Floats):
        return np.full_like(x, get_settings().threads)

    with opsrt.config(threads=4):
        assert thread_count(da.zeros(4, chunks=2)).compute().tolist() == [1] * 4


def test_a_cluster_runs_a_scripts_op_and_survives_a_killed_worker(tmp_path):
    code = """
        import os, signal, numpy as np, dask, dask.array as da, opsrt
        from distributed import Client, LocalCluster

        @opsrt.op(shape=lambda image: image, dtype=lambda: np.int16, jit=True)
        def laplacian(image: opsrt.UInt8) -> opsrt.Int16:
            p = opsrt.stencil(image, radius=1, border="reflect")
            return 4 * p[0, 0].astype(np.int16) - p[-1, 0] - p[1, 0] - p[0, -1] - p[0, 1]

        def kill_worker_once(block, block_id=None):
            if block_id == (2, 1) and not os.path.exists("killed"):
                open("killed", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            return block

        image = np.random.default_rng(0).integers(0, 256, (500, 600), np.uint8)
        local = {"host": "127.0.0.1", "dashboard_address": None}
        # The timeout of the other worker's connection to the killed one.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"})
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, **local)
        with cluster, Client(cluster):
            lazy = laplacian(da.from_array(image, (100, 250)))
            lazy = lazy.map_blocks(kill_worker_once, dtype=np.int16)
            result = opsrt.fuse(lambda x: opsrt.ops.erode(x) * 2)(lazy).compute()
        expected = opsrt.ops.erode(laplacian(image)) * 2
        print(np.array_equal(result, expected), os.path.exists("killed"))
    """
    assert run_python(code, tmp_path) == "True True"


def test_nothing_gathers_a_dask_array():
    def fail_on_compute(block):
        raise AssertionError

    lazy = da.ones((8, 8), chunks=4).map_blocks(fail_on_compute, meta=np.ones((0, 0)))
    assert ops.relu.infer(lazy) == opsrt.Spec((8, 8), "float64")
    for function in ops.relu.configure(lazy), opsrt.grad(np.sum):
        with pytest.raises(opsrt.ArgumentError, match="is lazy"):
            function(lazy)


def blur_by_padding(x, mode):
    padded = np.pad(x, 1, mode)
    return padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]


def assign_interior(x):
    result = np.zeros(x.shape, x.dtype)
    result[1:-1] = x[2:] - x[:-2]
    return result


BOUNDED_FUNCTIONS = {
    "slices": lambda x: x[2:, 1:-1] - x[:-2, 1:-1] + x[1:-1, 2:],
    "constant padding": lambda x: blur_by_padding(x, "constant"),
    "symmetric padding": lambda x: blur_by_padding(x, "symmetric"),
    "periodic padding": lambda x: blur_by_padding(x, "wrap"),
    "roll": lambda x: np.roll(x, 1, 0) - x,
    "slice assignment": assign_interior,
    "windows": lambda x: np.lib.stride_tricks.sliding_window_view(x, 3, axis=0).max(-1),
    "pooling": lambda x: x.reshape(24, 2, 3, 2).sum((1, 3)),
    "repeat": lambda x: np.diff(np.repeat(np.repeat(x, 3, 0), 2, 1), axis=0),
    "flattening": lambda x: x.reshape(-1)[5:-3] + 1,
    "merged rows": lambda x: x.reshape(48, 3, 2).transpose(0, 2, 1).reshape(48, 6)[:, 1:4],
    "row reduction": lambda x: x - x.sum(1, keepdims=True),
    "first row": lambda x: x - x[0],
    "table lookup": lambda x: np.arange(300, 600)[x],
}


@pytest.mark.parametrize("name", BOUNDED_FUNCTIONS)
def test_a_function_with_bounded_input_regions_reads_only_those(name):
    function, array = BOUNDED_FUNCTIONS[name], np.arange(48 * 6).reshape(48, 6) * 7 % 288
    read_blocks = set()

    def read_block(block, block_id=None):
        read_blocks.add(block_id)
        return block

    lazy = da.from_array(array, (6, -1)).map_blocks(read_block, meta=array[:0, :0])
    result = opsrt.fuse(function)(lazy)
    result.blocks[0].compute()
    assert 1 <= len(read_blocks) <= 3
    assert_computes_to(result, function(array))


@pytest.mark.parametrize(
    "function", [np.sum, lambda x: x - x.mean(0), lambda x: np.cumsum(x, 0), lambda x: x.T @ x]
)
def test_a_function_that_reads_a_whole_chunked_axis_names_the_rechunk(function):
    with pytest.raises(opsrt.ShapeError, match=r"rechunk\({0: -1}\)"):
        opsrt.fuse(function)(da.ones((12, 6), chunks=(4, 6)))


def test_a_step_that_cannot_be_cropped_gathers_nothing():
    with pytest.raises(opsrt.ShapeError, match=r"rechunk\({0: -1}\)"):
        opsrt.fuse(lambda x: x.cumsum(1)[:, 1:])(da.ones((12, 6), chunks=(4, 6)))


def test_a_constant_result_keeps_the_chunks_of_the_input():
    result = opsrt.fuse(np.zeros_like)(lazy := da.ones((12, 6), chunks=(4, 3)))
    assert result.chunks == lazy.chunks
    assert_computes_to(result, np.zeros((12, 6)))


def test_a_matrix_product_is_split_by_rows():
    left, right = np.arange(240.0).reshape(30, 8), np.arange(72.0).reshape(8, 9)
    result = opsrt.fuse(lambda x: x @ right)(da.from_array(left, (10, 8)))
    assert result.numblocks == (3, 1)
    assert_computes_to(result, left @ right)


@pytest.mark.parametrize("step", [1, -1])
def test_an_index_out_of_bounds_raises_on_compute(step):
    look_up = opsrt.fuse(lambda indices: np.arange(5)[indices][::step])
    result = look_up(da.from_array(np.array([0, 1, 2, 5]), 2))
    with pytest.raises(IndexError, match="out of bounds for an axis with size 5"):
        result.blocks[int(step == 1)].compute()


def test_a_check_rule_raises_on_compute_and_gathers_nothing():
    def require_positive(scale):
        if (scale <= 0).any():
            raise opsrt.ArgumentError("'scale' needs positive values")

    @opsrt.op(jit=True, check=require_positive)
    def scale_positively(x: opsrt.Floats, scale: opsrt.Floats):
        return x * scale

    lazy = da.ones(4, chunks=2)
    assert_computes_to(scale_positively(lazy, da.full(4, 2.0)), np.full(4, 2.0))
    result = scale_positively(lazy, da.zeros(4))
    with pytest.raises(opsrt.ArgumentError, match="positive"):
        result.compute()
    with pytest.raises(opsrt.ShapeError, match="rechunk"):
        scale_positively(lazy, lazy)


def test_a_traced_op_that_cannot_be_cropped_runs_by_batch_items():
    @opsrt.op(jit=True, batch=lambda x: 1)
    def accumulate_rows(x: opsrt.Floats):
        return x.cumsum(1)[:, 1:]

    function = opsrt.fuse(lambda arrays: {"result": accumulate_rows(arrays["x"]) + 1})
    result = function({"x": da.from_array(RGB, (5, -1, -1))})["result"]
    assert result.numblocks == (5, 1, 1)
    assert_computes_to(result, RGB.cumsum(1)[:, 1:] + 1)


def test_a_graph_takes_dask_arrays():
    graph = opsrt.trace(lambda x: ops.relu(x - 0.5)[1:], opsrt.Spec((None, 70, 3), "float32"))
    assert_computes_to(graph(da.from_array(RGB, UNEVEN)), np.maximum(RGB - 0.5, 0)[1:])


def test_a_masked_block_is_rejected():
    masked = np.ma.masked_equal(np.arange(16, dtype=np.uint8).reshape(4, 4), 5)
    result = ops.box3x3(da.from_array(masked, 2, asarray=False))
    with pytest.raises(opsrt.OpError, match="mask"):
        result.blocks[1, 1].compute()
