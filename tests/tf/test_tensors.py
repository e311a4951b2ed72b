import io

import ml_dtypes
import numpy as np
import pytest

import opsrt
import opsrt.tf
from opsrt.tf.messages import DATA_TYPE_NAMES, MESSAGE_CLASSES

Tensor = MESSAGE_CLASSES["TensorProto"]


def serialize_tensor(dtype, shape, **values):
    dims = {"dim": [{"size": size} for size in shape]}
    return Tensor(
        dtype=DATA_TYPE_NAMES.index(dtype), tensor_shape=dims, **values
    ).SerializeToString()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (serialize_tensor("float", [4], float_val=[1, 2]), np.float32([1, 2, 2, 2])),
        (
            serialize_tensor("float", [600], float_val=range(300)),
            np.arange(600, dtype="f").clip(0, 299),
        ),
        (
            serialize_tensor("string", [3], string_val=[b"a", b"b\0"]),
            np.array([b"a", b"b\0", b"b\0"], object),
        ),
        (
            serialize_tensor("float8_e5m2", [2], float8_val=b"\x38"),
            np.array([0.5] * 2, ml_dtypes.float8_e5m2),
        ),
        (serialize_tensor("float", [2]), np.float32([0, 0])),
        (serialize_tensor("string", [2]), np.array([b"", b""], object)),
        (Tensor(dtype=3, int_val=[7]).SerializeToString(), np.array(7, np.int32)),
        (serialize_tensor("int32", [0, 3]), np.empty((0, 3), np.int32)),
        (serialize_tensor("half", [3], half_val=[15360, 49152]), np.float16([1, -2, -2])),
        (
            serialize_tensor("bfloat16", [2], half_val=[16256, 49152]),
            np.array([1, -2], ml_dtypes.bfloat16),
        ),
        (serialize_tensor("uint32", [1], uint32_val=[2**32 - 1]), np.uint32([2**32 - 1])),
        (
            serialize_tensor("complex64", [3], scomplex_val=[1, 2, 3, 4]),
            np.complex64([1 + 2j, 3 + 4j, 3 + 4j]),
        ),
        (serialize_tensor("int32", [1], tensor_content=b"\1\0\0\0", int_val=[9]), np.int32([1])),
        (
            serialize_tensor("string", [2], tensor_content=b"\1\2abc"),
            np.array([b"a", b"bc"], object),
        ),
        (bytes.fromhex("0803120412020802380138ffffffffffffffffff01"), np.int32([1, -1])),
        (
            serialize_tensor("int4", [3], tensor_content=b"\x01\x0e\xfe"),
            np.array([1, -2, -2], ml_dtypes.int4),
        ),
        (serialize_tensor("qint8", [2], int_val=[-3, 4]), np.int8([-3, 4])),
    ],
)
def test_decodes_values(data, expected):
    actual = opsrt.tf.load_tensor(data)
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.flags.writeable


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (serialize_tensor("uint32", [1], int_val=[5]), "belong in uint32_val"),
        (serialize_tensor("complex64", [2], scomplex_val=[1, 2, 3]), "odd number"),
        (serialize_tensor("int32", [2], int_val=[1, 2, 3]), "needs 2 value"),
        (serialize_tensor("int32", [2], tensor_content=b"\1\0\0\0"), "needs 8 bytes"),
        (serialize_tensor("int32", [-1], tensor_content=bytes(8)), "negative"),
        (serialize_tensor("bool", [2], tensor_content=b"\2\0"), "out of range for bool"),
        (serialize_tensor("uint8", [1], int_val=[300]), "300, out of range"),
        (serialize_tensor("uint4", [1], tensor_content=b"\x10"), "out of range"),
        (serialize_tensor("float", [10**6, 10**6], float_val=[1]), "max_bytes"),
        (serialize_tensor("float", [2**32, 2**32]), "max_bytes"),
        (serialize_tensor("float", [0, 2**62, 2**62]), "over the limit"),
        (serialize_tensor("string", [2], tensor_content=b"\1\5abc"), "strings need"),
        (serialize_tensor("resource", []), "resource"),
        (serialize_tensor("variant", []), "variant"),
        (serialize_tensor("float", [500], float_val=range(500))[:-3], "truncated"),
        (b"", "empty file"),
        (b"dtype: DT_FLOAT\n", "format='text'"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_rejects_invalid_tensor(data, message):
    with pytest.raises(opsrt.FormatError, match=message):
        opsrt.tf.load_tensor(data)


@pytest.mark.parametrize("convert_text", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_reads_text_format(tmp_path, convert_text):
    path = tmp_path / "t.pbtxt"
    text = "dtype: DT_FLOAT\ntensor_shape { dim { size: 3 } }\nfloat_val: [-inf, nan, 1.5f]\n"
    path.write_bytes(convert_text(text).encode())
    np.testing.assert_array_equal(opsrt.tf.load_tensor(path), [-np.inf, np.nan, 1.5])
    escaped = rb'dtype: DT_STRING string_val: "\377a"'
    assert opsrt.tf.load_tensor(escaped, format="text").item() == b"\xffa"


def test_describe_does_not_decode_values():
    record = opsrt.tf.describe_tensor(serialize_tensor("float", [10**6, 10**6]))
    assert (record.shape, record.dtype, record.is_empty) == ((10**6, 10**6), np.float32, True)
    assert record.value_source == "empty"
    assert (
        opsrt.tf.describe_tensor(serialize_tensor("int8", [1], int_val=[1])).value_source
        == "values"
    )
    assert opsrt.tf.describe_tensor(opsrt.tf.dump_tensor([1.0])).value_source == "binary"


def build_graph_with_function():
    def make_const_node(name, values):
        tensor = Tensor.FromString(opsrt.tf.dump_tensor(values))
        return {"name": name, "op": "Const", "attr": {"value": {"tensor": tensor}}}

    function = {"signature": {"name": "f"}, "node_def": [make_const_node("c", np.arange(999.0))]}
    return MESSAGE_CLASSES["GraphDef"](
        node=[make_const_node("c", [3, 4])], library={"function": [function]}
    )


def test_lists_constants_in_saved_model_functions(tmp_path):
    meta = {"graph_def": build_graph_with_function()}
    model = MESSAGE_CLASSES["SavedModel"](saved_model_schema_version=1, meta_graphs=[meta])
    (tmp_path / "saved_model.pb").write_bytes(model.SerializeToString())
    (tmp_path / "model.pbtxt").write_text(str(model))
    graph = io.BytesIO(meta["graph_def"].SerializeToString())
    for source in tmp_path, tmp_path / "model.pbtxt", model, graph:
        tensors = opsrt.tf.list_tensors(source)
        assert list(tensors) == ["c", "f/c"]
        assert tensors["c"].numpy().tolist() == [3, 4]
        assert tensors["f/c"].numpy().tolist() == list(range(999))
    with pytest.raises(opsrt.FormatError, match="SavedModel"):
        opsrt.tf.load_tensor(tmp_path / "saved_model.pb")
    with pytest.raises(opsrt.FormatError, match="GraphDef"):
        opsrt.tf.load_tensor(graph.getvalue())
