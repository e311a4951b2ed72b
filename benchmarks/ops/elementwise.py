"""Benchmarks of `opsrt/ops/elementwise`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import tensorflow as tf
import torch

from benchmarks.harness import BenchmarkRow
from benchmarks.ops.array_cases import (
    ABOVE_ONE,
    POSITIVE,
    SHAPE,
    SIGNED,
    UNIT,
    Formulations,
    build_case,
    build_headline_row,
    build_random_case,
    make_inputs,
)
from opsrt import ops

TITLE = "Elementwise ops"

# The ops by input domain. "op:ufunc" gives the name in NumPy and JAX where it differs.
BINARY_UFUNCS = {
    SIGNED: "add subtract multiply maximum minimum atan2 equals:equal not_equals:not_equal"
    " less less_equal greater greater_equal",
    POSITIVE: "divide floordiv:floor_divide floormod:remainder fmod pow",
    "bool": "boolean_and:logical_and boolean_or:logical_or boolean_xor:logical_xor",
    "int32": "bitwise_and bitwise_or bitwise_xor shift_bits:bitwise_left_shift"
    " rshift_bits:bitwise_right_shift",
}
UNARY_UFUNCS = {
    SIGNED: "abs neg:negative sign square floor ceil round rint exp expm1 sin cos tan atan"
    " sinh cosh tanh asinh isnan isinf isfinite",
    POSITIVE: "sqrt reciprocal log log1p",
    UNIT: "asin acos atanh",
    ABOVE_ONE: "acosh",
    "bool": "boolean_not:logical_not",
    "int32": "toggle_bits:bitwise_not",
}
TORCH_NAMES = {"equal": "eq", "rint": "round"}
TENSORFLOW_FUNCTIONS = {"add": tf.add, "exp": tf.exp, "tanh": tf.tanh}


def get_ufunc_formulations(op_name, ufunc_name):
    return Formulations(
        getattr(ops, op_name),
        getattr(np, ufunc_name),
        getattr(torch, TORCH_NAMES.get(ufunc_name, ufunc_name)),
        getattr(jnp, ufunc_name),
        TENSORFLOW_FUNCTIONS.get(op_name),
    )


def compute_squared_difference(x, y):
    return (x - y) ** 2


def clip_to_unit_range(x):
    return x.clip(-1, 1)


def cast_to_int32(x):
    return x.astype(np.int32)


def build_select_case():
    formulations = Formulations(ops.select, np.where, torch.where, jnp.where)
    return build_case(formulations, [make_inputs("bool")[0], *make_inputs(SIGNED)])


def build_given_output_case():
    out = np.empty(SHAPE, np.float32)
    pytorch = partial(torch.add, out=torch.from_numpy(out))
    formulations = Formulations(partial(ops.add, out=out), partial(np.add, out=out), pytorch)
    return build_random_case(formulations, SIGNED, 2)


# Each entry is the op's name, its formulations, its input domain and its number of inputs.
# fmt: off
OTHER_OPS = [
    ("squaredsubtract", (ops.squaredsubtract, compute_squared_difference,
                         lambda x, y: (x - y).square_(), compute_squared_difference), SIGNED, 2),
    ("rsqrt", (ops.rsqrt, lambda x: 1 / np.sqrt(x), torch.rsqrt, jax.lax.rsqrt), POSITIVE, 1),
    ("erf", (ops.erf, scipy.special.erf, torch.erf, jax.lax.erf), SIGNED, 1),
    ("identity", (ops.identity, np.copy, torch.clone, jnp.copy), SIGNED, 1),
    ("zeros_as", (ops.zeros_as, lambda x: np.full_like(x, 0), torch.zeros_like, jnp.zeros_like),
     SIGNED, 1),
    ("ones_as", (ops.ones_as, np.ones_like, torch.ones_like, jnp.ones_like), SIGNED, 1),
    ("cast", (lambda x: ops.cast(x, "int32"), cast_to_int32, torch.Tensor.int, cast_to_int32),
     SIGNED, 1),
    ("clipbyvalue", (lambda x: ops.clipbyvalue(x, -1, 1), *[clip_to_unit_range] * 3), SIGNED, 1),
]
# fmt: on


def build_rows():
    for input_count, ufuncs in (2, BINARY_UFUNCS), (1, UNARY_UFUNCS):
        for domain, entries in ufuncs.items():
            for entry in entries.split():
                op_name, _, ufunc_name = entry.partition(":")
                formulations = get_ufunc_formulations(op_name, ufunc_name or op_name)
                yield build_headline_row(op_name, formulations, domain, input_count)
    for name, functions, domain, input_count in OTHER_OPS:
        yield build_headline_row(name, Formulations(*functions), domain, input_count)
    yield BenchmarkRow("select", "4M float32", build_select_case, headline=True)
    yield BenchmarkRow("add", "4M float32, output given", build_given_output_case)
    build = partial(build_random_case, get_ufunc_formulations("add", "add"), SIGNED, 2, (64, 64))
    yield BenchmarkRow("add", "64x64 float32", build)
