import copy
import io
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import opsrt
from opsrt import Spec, ops
from tests.serialization.expectations import CHECK_BY_FIXTURE
from tests.support import run_python

VERSION_1_DIRECTORY = Path(__file__).parent / "version_1"


class RestrictedUnpickler(pickle.Unpickler):
    """Allows only opsrt's entry point and NumPy's reconstructors."""

    def find_class(self, module, name):
        assert (module, name) == ("opsrt", "restore_pickle") or module.split(".")[0] == "numpy"
        return super().find_class(module, name)


def round_trip(value):
    return RestrictedUnpickler(io.BytesIO(pickle.dumps(value))).load()


def make_scale_op(factor):
    @opsrt.op(shape=lambda x: x, dtype=lambda x: x)
    def scale(x: opsrt.Floats):
        return x * factor

    return scale


@pytest.mark.parametrize(
    "name",
    [
        "op",
        "plan",
        "results",
        "onnx_node",
        "tensorflow_node",
        "traced_graph",
        "onnx_graph",
        "tensorflow_graph",
        "fused_function",
    ],
)
def test_pickle_names_only_the_entry_point(name):
    value = pickle.loads((VERSION_1_DIRECTORY / f"{name}.pickle").read_bytes())
    CHECK_BY_FIXTURE[name](round_trip(value))


def test_gradient_functions_round_trip():
    x = np.float32([1, 2])
    assert round_trip(opsrt.grad(np.mean))(x).tolist() == [0.5, 0.5]
    value, gradient = round_trip(opsrt.value_and_grad(np.sum))(x)
    assert (value, gradient.tolist()) == (3, [1, 1])


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x[x.astype(int) + 5], "out of bounds"), (np.nanargmax, "All-NaN")],
)
def test_a_graph_keeps_its_checks(function, message):
    graph = round_trip(opsrt.trace(function, Spec((2,), "float64")))
    with pytest.raises(opsrt.ArgumentError, match=message):
        graph(np.full(2, np.nan if function is np.nanargmax else 0.0))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "text", "bytes"])
def test_spec_round_trips(dtype):
    for shape in None, (), (None, 3):
        assert round_trip(Spec(shape, dtype)) == Spec(shape, dtype)


def test_plan_with_variadic_inputs_round_trips():
    plan = round_trip(ops.concat.configure(Spec((1, 2), "int8"), Spec((1, 1), "int8"), axis=1))
    assert plan(np.int8([[1, 2]]), np.int8([[3]])).tolist() == [[1, 2, 3]]


def test_builtin_op_is_stored_by_name_only():
    arguments = [argument for _, argument, _ in pickletools.genops(pickle.dumps(ops.sobel))]
    strings = [argument for argument in arguments if isinstance(argument, str)]
    assert strings == ["opsrt", "restore_pickle", "op", "name", "sobel"]


@pytest.mark.parametrize(
    ("version", "kind", "message"),
    [(3, "op", "format version 3.*upgrade opsrt"), (2, "tree", "unknown kind of object, 'tree'")],
)
def test_pickle_from_a_later_release_is_rejected(version, kind, message):
    class FutureObject:
        def __reduce__(self):
            return opsrt.restore_pickle, (version, kind, {})

    with pytest.raises(opsrt.FormatError, match=message):
        round_trip(FutureObject())


def test_ops_from_one_factory_are_never_confused():
    double = make_scale_op(2)
    pickled_double = pickle.dumps(double)
    triple = make_scale_op(3)
    assert copy.deepcopy(double)(1.0) == copy.copy(double)(1.0) == 2
    assert copy.deepcopy(double.configure(Spec((), "float64")))(1.0) == 2
    assert round_trip(triple)(1.0) == 3
    with pytest.raises(pickle.PicklingError, match="later declaration"):
        pickle.dumps(double)
    with pytest.raises(opsrt.UnknownOpError, match=r"made with \{'factor': '2'\}"):
        pickle.loads(pickled_double)


def test_users_op_is_not_replaced_by_a_builtin_of_the_same_name(tmp_path):
    (tmp_path / "user_ops.py").write_text(
        "import opsrt\n"
        "@opsrt.op(shape=lambda x: x, dtype=lambda x: x)\n"
        "def sobel(x: opsrt.Floats): return x + 1\n"
    )
    code = r"""
        import pickle, sys, opsrt
        opsrt.ops.sobel
        version_1 = b"copsrt.core.registry\nrestore\n(Vuser_ops\nVsobel\ntR."
        op = pickle.loads(version_1)
        version_2 = pickle.dumps(op)
        print(op(1.0), pickle.loads(version_2)(2.0))
        try:
            pickle.loads(version_2.replace(b"user_ops", b"gone_ops").replace(b"sobel", b"canny"))
        except opsrt.UnknownOpError as error:
            print(error)
    """
    values, error = run_python(code, tmp_path).splitlines()
    assert values == "2.0 3.0"
    assert "needs the op 'canny' of the module gone_ops" in error
