"""Reading tensor and model files, against the formats' own libraries."""

import mmap
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper, numpy_helper
from tensorflow.core.framework.tensor_pb2 import TensorProto

import opsrt.onnx
import opsrt.tf
from benchmarks.harness import BenchmarkCase, BenchmarkRow

TITLE = "Tensor files"
DIRECTORY = tempfile.TemporaryDirectory()
PATH = Path(DIRECTORY.name, "tensor.pb")
CASE_NAMES = "100 MB", "2M in a float field", "2M in an int64 field", "1M strings", "small"


def make_array(case_name):
    rng = np.random.default_rng(0)
    if "strings" in case_name:
        return np.array([b"word %d" % index for index in range(10**6)], object)
    if "int64" in case_name:
        return rng.integers(0, 10**5, 2 * 10**6)
    return rng.random({"100 MB": 25 * 10**6, "small": 12}.get(case_name, 2 * 10**6), np.float32)


def assert_same_values(actual, expected, peer_name):
    if expected.dtype == object:
        assert actual.tolist() == expected.tolist()
    else:
        assert np.array_equal(actual, expected)


def parse_mapped_file(message_class):
    """Parse PATH through a memory map, which saves protobuf one copy of the file."""
    with (
        PATH.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapping,
        memoryview(mapping) as view,
    ):
        return message_class.FromString(view)


def build_onnx_load_case(case_name):
    array = make_array(case_name)
    if "field" in case_name:
        data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        onnx.save_tensor(helper.make_tensor("", data_type, array.shape, array), PATH)
    else:
        onnx.save_tensor(numpy_helper.from_array(array), PATH)
    peers = {
        "onnx": lambda: numpy_helper.to_array(onnx.load_tensor(PATH)),
        "onnx on mmap": lambda: numpy_helper.to_array(parse_mapped_file(onnx.TensorProto)),
    }
    load = partial(opsrt.onnx.load_tensor, PATH)
    return BenchmarkCase(load, peers, check_agreement=assert_same_values)


def build_tensorflow_load_case(case_name):
    array = make_array(case_name)
    message = tf.make_tensor_proto(array)
    if "field" in case_name:
        message.ClearField("tensor_content")
        (message.int64_val if "int64" in case_name else message.float_val).extend(array.tolist())
    PATH.write_bytes(message.SerializeToString())

    def parse_in_tensorflow():
        tensor = tf.io.parse_tensor(tf.io.read_file(str(PATH)), message.dtype)
        return tensor.numpy() if array.dtype == object else np.from_dlpack(tensor)

    peers = {
        "TensorFlow": lambda: tf.make_ndarray(TensorProto.FromString(PATH.read_bytes())),
        "TensorFlow on mmap": lambda: tf.make_ndarray(parse_mapped_file(TensorProto)),
        "TensorFlow parse_tensor": parse_in_tensorflow,
    }
    load = partial(opsrt.tf.load_tensor, PATH)
    return BenchmarkCase(load, peers, check_agreement=assert_same_values)


def build_onnx_list_case():
    weights = np.ones((1000, 1000), np.float32)
    tensors = [numpy_helper.from_array(weights, f"w{index}") for index in range(250)]
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(250)]
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", [], [], tensors)), PATH)

    def list_shapes(model):
        return np.array([tensor.dims for tensor in model.graph.initializer])

    return BenchmarkCase(
        lambda: np.array([record.shape for record in opsrt.onnx.list_tensors(PATH).values()]),
        {
            "onnx": lambda: list_shapes(onnx.load(PATH)),
            "onnx on mmap": lambda: list_shapes(parse_mapped_file(onnx.ModelProto)),
        },
    )


def build_rows():
    builders = {
        "onnx.load_tensor": build_onnx_load_case,
        "tf.load_tensor": build_tensorflow_load_case,
    }
    for name, build_case in builders.items():
        for case_name in CASE_NAMES:
            yield BenchmarkRow(name, case_name, partial(build_case, case_name))
    yield BenchmarkRow("onnx.list_tensors", "1 GB model", build_onnx_list_case)
