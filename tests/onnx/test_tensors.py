import os

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import opsrt
import opsrt.onnx
import opsrt.tf
from opsrt.formats.tensors.wire import encode_field_header
from opsrt.onnx import describe_tensor, list_tensors, load_tensor


def serialize_tensor(code, dims, **values):
    return TensorProto(data_type=code, dims=dims, name="w", **values).SerializeToString()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            serialize_tensor(TensorProto.FLOAT16, [2], int32_data=[15360, 49152]),
            np.float16([1, -2]),
        ),
        (
            serialize_tensor(TensorProto.UINT32, [1], uint64_data=[2**32 - 1]),
            np.uint32([2**32 - 1]),
        ),
        (
            serialize_tensor(TensorProto.INT4, [3], raw_data=b"\xe1\x03"),
            np.array([1, -2, 3], ml_dtypes.int4),
        ),
        (
            serialize_tensor(TensorProto.INT4, [3], int32_data=[225, 3]),
            np.array([1, -2, 3], ml_dtypes.int4),
        ),
        (serialize_tensor(TensorProto.STRING, [1], string_data=[b"a\0"]), np.array(["a\0"], "T")),
        (
            serialize_tensor(TensorProto.STRING, [1], string_data=[b"\xff"]),
            np.array([b"\xff"], object),
        ),
        (serialize_tensor(TensorProto.FLOAT, [0, 2]), np.empty((0, 2), np.float32)),
    ],
)
def test_decodes_values(data, expected):
    np.testing.assert_array_equal(load_tensor(data), expected, strict=True)
    assert describe_tensor(data).dtype == expected.dtype


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (TensorProto.FLOAT8E4M3FN, [1, -0.0, np.nan]),
        (TensorProto.FLOAT8E4M3FNUZ, [0.5, np.nan, 240]),
        (TensorProto.FLOAT8E5M2, [0.5, -0.0, np.nan]),
        (TensorProto.FLOAT8E5M2FNUZ, [0.25, np.nan, 57344]),
    ],
)
def test_decodes_float8(code, expected):
    actual = load_tensor(serialize_tensor(code, [3], raw_data=b"\x38\x80\x7f"))
    np.testing.assert_array_equal(actual.astype(float), expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            serialize_tensor(TensorProto.FLOAT, [3], float_data=[1]),
            "tensor 'w': its shape needs 3 value",
        ),
        (serialize_tensor(TensorProto.FLOAT, [10**6, 10**6]), "needs 1,000,000,000,000 value"),
        (serialize_tensor(TensorProto.INT4, [3], raw_data=b"\x01\x0e\x03"), "needs 2 bytes"),
        (serialize_tensor(TensorProto.FLOAT, [-1], float_data=[1, 2]), "negative"),
        (serialize_tensor(TensorProto.UINT8, [1], int32_data=[300]), "out of range"),
        (serialize_tensor(TensorProto.FLOAT6E2M3, [1], int32_data=[64]), "out of range"),
        (serialize_tensor(TensorProto.INT64, [1], int32_data=[1]), "belong in"),
        (
            serialize_tensor(TensorProto.INT8, [1], int32_data=[1], raw_data=b"\1"),
            "belong in one of",
        ),
        (serialize_tensor(99, []), "data type 99"),
        (opsrt.tf.dump_tensor(np.int32([1, 2])), "looks like a TensorFlow tensor"),
    ],
)
def test_rejects_invalid_tensor(data, message):
    with pytest.raises(opsrt.FormatError, match=message):
        load_tensor(data)


@pytest.mark.parametrize("code", sorted(helper.get_all_tensor_dtypes() - {TensorProto.STRING}))
@pytest.mark.parametrize("count", [0, 1, 5, 1503])
def test_every_dtype_round_trips_with_onnx(code, count):
    dtype = helper.tensor_dtype_to_np_dtype(code)
    array = (np.random.default_rng(0).random(count) * 1.9).astype(dtype)
    array[::2] = np.array(-1).astype(dtype) if "e8m0" not in dtype.name else 4
    typed = helper.make_tensor("w", code, [count], array)
    for message in numpy_helper.from_array(array), typed:
        for source in message, message.SerializeToString():
            actual = load_tensor(source)
            assert actual.dtype == dtype
            assert actual.tobytes() == numpy_helper.to_array(message).tobytes()
    assert opsrt.onnx.dump_tensor(array) == numpy_helper.from_array(array).SerializeToString()


def make_external_tensor(dims=(2,), **entries):
    tensor = TensorProto(
        name="w", data_type=TensorProto.INT32, dims=dims, data_location=TensorProto.EXTERNAL
    )
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.fixture
def model_directory(tmp_path):
    (tmp_path / "model").mkdir()
    for path in tmp_path / "secret", tmp_path / "model" / "data":
        np.arange(4, dtype="<i4").tofile(path)
    (tmp_path / "model" / "inside").symlink_to("data")
    (tmp_path / "model" / "outside").symlink_to("../secret")
    os.mkfifo(tmp_path / "model" / "pipe")
    return tmp_path / "model"


def write_external_tensor(model_directory, **entries):
    (model_directory / "t.pb").write_bytes(make_external_tensor(**entries).SerializeToString())
    return model_directory / "t.pb"


@pytest.mark.parametrize("location", ["data", "inside", "./data"])
def test_reads_external_data(model_directory, location):
    path = write_external_tensor(model_directory, location=location, offset=4)
    assert describe_tensor(path).value_source == "external"
    assert load_tensor(path).tolist() == load_tensor(path, mmap=True).tolist() == [1, 2]
    assert load_tensor(path.read_bytes(), root=model_directory).tolist() == [1, 2]
    with pytest.raises(opsrt.FormatError, match="root="):
        load_tensor(path.read_bytes())


def test_external_data_is_confined_to_model_directory_or_root(model_directory):
    for location in "../secret", model_directory.parent / "secret", "outside":
        with pytest.raises(opsrt.FormatError, match="outside the model's directory"):
            load_tensor(write_external_tensor(model_directory, location=location))
        assert load_tensor(model_directory / "t.pb", root=model_directory.parent).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "data", "offset": -4}, "offset"),
        ({"location": "data", "offset": 12}, "truncated"),
        ({"location": "data", "length": 12}, "length"),
        ({"location": "pipe"}, "not a file"),
        ({"location": "absent"}, "missing"),
        ({}, "not a file name"),
    ],
)
def test_rejects_invalid_external_data(model_directory, entries, message):
    with pytest.raises(opsrt.FormatError, match=message):
        load_tensor(write_external_tensor(model_directory, **entries))


def test_external_data_beyond_four_gigabytes(model_directory):
    with open(model_directory / "sparse", "wb") as file:
        file.seek(2**32 + 4)
        file.write(np.array([5, 6], "<i4").tobytes())
    assert load_tensor(
        write_external_tensor(model_directory, location="sparse", offset=2**32 + 4)
    ).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("blob_directory_name", "is_allowed"), [("blobs", True), ("downloads", False)]
)
def test_follows_symlinks_only_within_hugging_face_cache(tmp_path, blob_directory_name, is_allowed):
    blobs, snapshot = tmp_path / blob_directory_name, tmp_path / "snapshots" / "abc"
    blobs.mkdir(), snapshot.mkdir(parents=True)
    np.arange(2, dtype="<i4").tofile(blobs / "2222")
    graph = helper.make_graph([], "g", [], [], [make_external_tensor(location="model.onnx_data")])
    (blobs / "1111").write_bytes(helper.make_model(graph).SerializeToString())
    (snapshot / "model.onnx").symlink_to(f"../../{blob_directory_name}/1111")
    (snapshot / "model.onnx_data").symlink_to(f"../../{blob_directory_name}/2222")
    record = list_tensors(snapshot / "model.onnx")["w"]
    if is_allowed:
        assert record.numpy().tolist() == [0, 1]
    else:
        with pytest.raises(opsrt.FormatError, match="outside"):
            record.numpy()


def test_written_external_data_is_read_by_onnx(tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    opsrt.onnx.save_tensor(tmp_path / "t.pb", array, name="w", external=True)
    decoded_by_onnx = numpy_helper.to_array(onnx.load_tensor(tmp_path / "t.pb"), str(tmp_path))
    np.testing.assert_array_equal(decoded_by_onnx, array)
    np.testing.assert_array_equal(load_tensor(tmp_path / "t.pb"), array)


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]])
def test_lists_tensors_from_every_model_field(indices):
    def make_tensor(values, name="w"):
        return numpy_helper.from_array(np.array(values), name)

    def make_branch(value):
        return helper.make_graph([], "branch", [], [], [make_tensor([value])])

    sparse = helper.make_sparse_tensor(make_tensor([5, 7], "s"), make_tensor(indices), [2, 2])
    nodes = [
        helper.make_node(
            "If", ["c"], ["y"], then_branch=make_branch(1), else_branch=make_branch(2)
        ),
        helper.make_node("Constant", [], ["big"], value=make_tensor(range(400))),
        helper.make_node("Constant", [], ["w"], value_ints=[8, 9]),
        helper.make_node("Custom", [], ["z"], "n", many=[make_tensor(3), make_tensor(4)]),
    ]
    graph = helper.make_graph(nodes, "g", [], [], [make_tensor([0])], sparse_initializer=[sparse])
    function = helper.make_function("d", "f", [], [], nodes[2:3], [])
    model = helper.make_model(graph, functions=[function])
    for source in model, model.SerializeToString():
        assert {name: r.numpy().tolist() for name, r in list_tensors(source).items()} == {
            "w": [0],
            "s": [[0, 5], [7, 0]],
            "y/then_branch/w": [1],
            "y/else_branch/w": [2],
            "big": list(range(400)),
            "w#2": [8, 9],
            "n/many[0]": 3,
            "n/many[1]": 4,
            "f/w": [8, 9],
        }
    with pytest.raises(opsrt.FormatError, match="looks like an ONNX model"):
        load_tensor(model.SerializeToString())
    for reader in opsrt.tf.load_tensor, opsrt.tf.list_tensors:
        with pytest.raises(opsrt.FormatError, match="looks like an ONNX model"):
            reader(model.SerializeToString())


def test_rejects_deep_nesting():
    data = b""
    for number in [6, 5, 1] * 2000 + [7]:  # a graph in an attribute in a node in a graph
        data = encode_field_header(number, len(data)) + data
    with pytest.raises(opsrt.FormatError, match="levels deep"):
        list_tensors(data)
