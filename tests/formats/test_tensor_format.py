import gzip
import io
import os
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

import opsrt
import opsrt.onnx
import opsrt.tf
from opsrt.testing import laid_out
from opsrt.testing.examples import LAYOUTS
from tests.tf.test_tensors import build_graph_with_function, serialize_tensor

pytestmark = pytest.mark.parametrize("module", [opsrt.onnx, opsrt.tf], ids=["onnx", "tf"])
LARGE_ARRAY = np.arange(3000, dtype=np.float32).reshape(30, 100)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("array", [LARGE_ARRAY, np.array([[1j, 2], [3, 4]]), np.array(True)])
def test_output_is_independent_of_memory_layout(module, array, layout):
    data = module.dump_tensor(laid_out(array, layout))
    assert data.endswith(array.astype(array.dtype.newbyteorder("<")).tobytes())
    np.testing.assert_array_equal(module.load_tensor(data), array, strict=True)


def test_strings_preserve_nul_characters(module):
    data = module.dump_tensor([["a\0", "é"]])
    assert module.load_tensor(data, strings="text").tolist() == [["a\0", "é"]]
    assert module.load_tensor(data, strings="bytes").tolist() == [[b"a\0", "é".encode()]]


def test_reads_every_source_type(module, tmp_path):
    for name in "t.pb", "t.pbtxt":
        module.save_tensor(tmp_path / name, LARGE_ARRAY)
    data = (tmp_path / "t.pb").read_bytes()
    (tmp_path / "offset").write_bytes(b"xx" + data)
    (tmp_path / "t.gz").write_bytes(gzip.compress(data))
    with open(tmp_path / "offset", "rb") as file, gzip.open(tmp_path / "t.gz") as zipped:
        file.read(2)
        paths = tmp_path / "t.pb", str(tmp_path / "t.pbtxt")
        sources = *paths, data, bytearray(data), io.BytesIO(data), file, zipped
        records = list(map(module.describe_tensor, sources))
    for record in records:
        np.testing.assert_array_equal(record.numpy(), LARGE_ARRAY, strict=True)
    with pytest.raises(opsrt.ArgumentError, match="'rb'"):
        module.load_tensor(io.StringIO())


def test_load_copies_once_and_mmap_does_not_copy(module, tmp_path):
    array = np.arange(2**21, dtype=np.float32)
    module.save_tensor(tmp_path / "t.pb", array)
    for mmap, max_ratio in (False, 1.1), (True, 0.05):
        tracemalloc.start()
        actual = module.load_tensor(tmp_path / "t.pb", mmap=mmap)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < max_ratio * array.nbytes
        assert actual.flags.writeable != mmap
        np.testing.assert_array_equal(actual, array)
    with pytest.raises(opsrt.FormatError, match="max_bytes"):
        module.load_tensor(tmp_path / "t.pb", max_bytes=1000)


def test_record_rejects_modified_file(module, tmp_path):
    module.save_tensor(tmp_path / "t.pb", LARGE_ARRAY)
    record = module.describe_tensor(tmp_path / "t.pb")
    module.save_tensor(tmp_path / "t.pb", LARGE_ARRAY[1:])
    with pytest.raises(opsrt.FormatError, match="changed"):
        record.numpy()


def test_failed_save_preserves_existing_file(module, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError("no space")

    module.save_tensor(tmp_path / "t.pb", [1])
    with pytest.raises(opsrt.DTypeError, match="datetime"):
        module.save_tensor(tmp_path / "t.pb", np.zeros(1, "M8[s]"))
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="no space"):
        module.save_tensor(tmp_path / "t.pb", LARGE_ARRAY)
    assert os.listdir(tmp_path) == ["t.pb"]
    assert module.load_tensor(tmp_path / "t.pb").tolist() == [1]


def test_delimited_stream_round_trip_and_truncation(module):
    class ShortReadStream(io.BytesIO):
        def read(self, size=-1):
            return super().read(min(size, 7))

    stream = io.BytesIO()
    module.write_tensors(stream, [[1, 2], LARGE_ARRAY])
    data, first = stream.getvalue(), module.dump_tensor([1, 2])
    assert data.startswith(bytes([len(first)]) + first)
    assert [a.tolist() for a in module.iter_tensors(ShortReadStream(data))] == [
        [1, 2],
        LARGE_ARRAY.tolist(),
    ]
    truncated = module.iter_tensors(data[:-1])
    assert next(truncated).tolist() == [1, 2]
    with pytest.raises(opsrt.FormatError, match=r"message 1.*truncated"):
        next(truncated)
    with pytest.raises(opsrt.FormatError, match="size limit"):
        next(module.iter_tensors(b"\xff" * 8 + b"\x01"))


def build_valid_messages(module):
    arrays = LARGE_ARRAY[:3], np.array([True, False]), np.array(["a", "bc"]), np.complex64([[1j]])
    messages = [module.dump_tensor(array) for array in arrays]
    if module is opsrt.tf:
        typed = (
            serialize_tensor("half", [2, 3], half_val=[1, 2]),
            serialize_tensor("float", [300], float_val=range(299)),
        )
        content = serialize_tensor("string", [2], tensor_content=b"\1\2abc")
        return [*messages, *typed, content, build_graph_with_function().SerializeToString()]
    typed = helper.make_tensor("w", TensorProto.INT4, [3], [1, 2, 3])
    indices = helper.make_tensor("i", TensorProto.INT64, [3], [0, 1, 5])
    sparse = helper.make_sparse_tensor(typed, indices, [2, 3])
    graph = helper.make_graph([], "g", [], [], [typed], sparse_initializer=[sparse])
    return [*messages, typed.SerializeToString(), helper.make_model(graph).SerializeToString()]


@settings(max_examples=500)
@given(st.data())
def test_mutated_message_decodes_or_raises_format_error(module, data):
    message = bytearray(data.draw(st.sampled_from(build_valid_messages(module))))
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, min(len(message), 70)))
        message[start : start + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=3))
    arrays = []
    with suppress(opsrt.FormatError):
        arrays.append(module.load_tensor(message, max_bytes=10**7))
    with suppress(opsrt.FormatError):
        arrays += [r.numpy() for r in module.list_tensors(message, max_bytes=10**7).values()]
    assert all(type(array) is np.ndarray for array in arrays)
