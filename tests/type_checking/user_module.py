"""A user's module, which ``make lint`` checks with ``mypy --strict``. It is never executed.

Each ``type: ignore`` marks a mistake that must be reported: an unused one is an error.
"""

from typing import Annotated, assert_type

import numpy as np

import opsrt
from opsrt import ops


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def soft_clip(x: opsrt.Floats, *, limit: Annotated[float, opsrt.Between(0)] = 1.0) -> opsrt.Floats:
    return x / (1 + np.abs(x) / limit)


@opsrt.op(shape=lambda strings: strings, dtype=lambda strings: strings)
def capitalize(strings: opsrt.Text) -> opsrt.Text:
    return np.strings.capitalize(strings)


values = np.ones(3)
assert_type(soft_clip(values, limit=2.0), opsrt.Array)
assert_type(soft_clip(values, out=values), opsrt.Array)
assert_type(soft_clip([1.0, 3.0]), opsrt.Array)
assert_type(capitalize(["a b"]), opsrt.Array)
assert_type(soft_clip.configure(opsrt.Spec((3,), "float64")), opsrt.Plan)

lines: list[str] = ["a b", "c"]
tokens, row_splits = ops.string_split(lines, " ")
assert_type(ops.vocabulary_lookup(tokens, ["a", "b"]), opsrt.Array)
assert_type(ops.string_lower([[b"A"], [b"B"]]), opsrt.Array)

opsrt.testing.check(soft_clip)
opsrt.onnx.load_graph("model.onnx")
opsrt.tf.load_tensor("tensor.pb")

soft_clip(values, limt=2.0)  # type: ignore[call-overload]
opsrt.Spek((3,), "float64")  # type: ignore[attr-defined]
