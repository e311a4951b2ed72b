import numpy as np
import pytest

import opsrt.tf
from opsrt.tf.tensors import TENSORFLOW
from tests.support import import_peer, run_python

tf = import_peer("tensorflow")


@pytest.mark.parametrize(
    "element_type", TENSORFLOW.element_types.values(), ids=lambda element_type: element_type.name
)
@pytest.mark.parametrize("shape", [(), (1,), (0, 2), (2, 3), (40, 50)])
def test_every_dtype_round_trips_with_tensorflow(element_type, shape):
    dtype, rng = tf.as_dtype(element_type.code), np.random.default_rng(0)
    if element_type.bit_width:
        expected = np.asarray(rng.integers(-2, 2, shape)).astype(element_type.dtype)
    else:
        expected = np.array(rng.choice(np.array([b"", b"a\0", b"\xff"], object), shape), object)
    array = expected.view(dtype.as_numpy_dtype) if element_type.bit_width else expected

    def assert_same_values(actual):
        actual = np.asarray(actual, None if element_type.bit_width else object)
        assert (actual.shape, actual.itemsize) == (shape, expected.itemsize)
        assert (
            actual.tobytes() == expected.tobytes()
            if element_type.bit_width
            else actual.tolist() == expected.tolist()
        )

    message = tf.make_tensor_proto(array, dtype)
    for source in message, message.SerializeToString():
        assert opsrt.tf.load_tensor(source).dtype == element_type.dtype
        assert_same_values(opsrt.tf.load_tensor(source))
    assert_same_values(opsrt.tf.load_tensor(str(message).encode(), format="text"))
    written = type(message).FromString(opsrt.tf.dump_tensor(array))
    assert written.dtype == element_type.code
    assert_same_values(tf.make_ndarray(written))
    if not (
        element_type.is_sub_byte or dtype.is_quantized or "float8" in element_type.name
    ):  # no C++ kernel
        parsed = tf.io.parse_tensor(opsrt.tf.dump_tensor(array), dtype)
        assert_same_values(opsrt.tf.load_tensor(tf.io.serialize_tensor(parsed).numpy()))


def test_lists_function_constants_of_real_saved_model(tmp_path):
    model = tf.Module()
    model.v = tf.Variable([11.0, 12.0])
    model.f = tf.function(lambda x: x * [3.0, 4.0] + model.v, [tf.TensorSpec([2])])
    tf.saved_model.save(model, tmp_path)
    values = [record.numpy().tolist() for record in opsrt.tf.list_tensors(tmp_path).values()]
    assert [3.0, 4.0] in values
    assert [11.0, 12.0] not in values


def test_opsrt_can_be_imported_before_tensorflow():
    code = """
        import sys, opsrt.tf
        assert "tensorflow" not in sys.modules
        import tensorflow as tf
        print(opsrt.tf.load_tensor(tf.make_tensor_proto([1, 2])))
    """
    assert run_python(code) == "[1 2]"
