"""Shape inference with unknown sizes, and calls by slot, for the basic ops."""

import numpy as np
import pytest

import opsrt
from opsrt import Spec
from tests.ops.support import assert_identical

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize(
    ("name", "shapes", "values", "expected"),
    [
        ("add", [(None, 1, None), (5, 3)], {}, (None, 5, 3)),
        ("matmul", [(None, 2, None), (4, 3)], {}, (None, 2, 3)),
        ("reshape", [(None, 4, 3)], {"shape": (-1, 12)}, (None, 12)),
        ("reshape", [(None, 0)], {"shape": (-1, 12)}, (0, 12)),
        ("concat", [(None, 2), (5, 3)], {"axis": 1}, (5, 5)),
        ("stack", [(None, 2), (5, None)], {}, (2, 5, 2)),
        ("squeeze", [(None, 1)], {}, None),
        ("tile", [(None, None, 2)], {"reps": (0, 2, 2)}, (0, None, 4)),
        ("strided_slice", [(None, None)], {"begin": (3, -1), "end": (1, 1)}, (0, None)),
        ("reduce_sum", [(None, 3)], {"axis": 0, "keepdims": True}, (1, 3)),
    ],
)
def test_unknown_sizes(name, shapes, values, expected):
    specs = [Spec(shape, "float32") for shape in shapes]
    assert opsrt.get(name).infer(*specs, **values) == Spec(expected, "float32")


def test_nd4j_slots():
    x = np.arange(6.0).reshape(2, 3)
    assert_identical(opsrt.call("reduce_sum", x, iargs=[1], bargs=[True]), [[3.0], [12.0]])
    assert_identical(opsrt.call("reduce_max", x, np.int32([0, 1])), 5.0)
    assert_identical(opsrt.call("reduce_variance", x, iargs=[1], bargs=[False, True]), [1.0, 1.0])
    assert_identical(opsrt.call("reshape", x, iargs=[-99, 3, 2]), x.reshape(3, 2))
    assert_identical(opsrt.call("permute", x, iargs=[1, 0]), x.T)
    assert_identical(opsrt.call("split", x, iargs=[3, 1])[2], x[:, 2:])
    assert_identical(opsrt.call("cast", x, iargs=[9]), x.astype("int32"))
    assert_identical(opsrt.call("lrelu", -x, targs=[0.5]), -x / 2)
    assert_identical(
        opsrt.call("strided_slice", x, [1, 0], [2, 2], [1, 1], iargs=[0, 0, 2, 0, 1]), x[1]
    )
    assert_identical(
        opsrt.call("clipbyvalue", x.astype("float32"), targs=[1, 4]), np.float32(x.clip(1, 4))
    )
