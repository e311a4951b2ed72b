"""The tables of rules are complete, and agree with each other."""

import pytest

from opsrt.engine.codegen import elementwise
from opsrt.engine.ir.node import Primitive
from opsrt.engine.loops import expansions
from opsrt.engine.primitives import PRIMITIVES

SOURCES = {"input", "constant", "iota"}  # they have no operands
CALLS = {"call", "output"}  # the callee has the rules
# The primitives that do not define each rule. A reduce is always decomposed into folds, and a fold
# exists only after autodiff.
EXCEPTIONS_BY_RULE = {
    "infer": set(),
    "make_evaluator": {"input", "reduce"},
    "crop": {"input", "constant", "reduce", "scatter", *CALLS},
    "map_axis": {"scatter", *SOURCES, *CALLS},
    "compute_vjp": {"fold", *SOURCES, *CALLS},
    # An input is a load, and a matmul, a scan or a scatter is a step of its own.
    "lower": {"input", "reduce", "matmul", "scan", "scatter", *CALLS},
}


@pytest.mark.parametrize("rule", EXCEPTIONS_BY_RULE)
def test_every_primitive_defines_each_rule(rule):
    names_without_rule = {
        name
        for name, primitive in PRIMITIVES.items()
        if getattr(type(primitive), rule) is getattr(Primitive, rule)
    }
    assert names_without_rule == EXCEPTIONS_BY_RULE[rule]


def test_every_primitive_is_in_the_table():
    assert set(Primitive.__subclasses__()) == set(map(type, PRIMITIVES.values()))


def test_the_native_functions_are_those_that_the_code_generator_emits():
    kinds_by_function = expansions._KINDS_BY_FUNCTION
    native = {(name, kind) for name, kinds in kinds_by_function.items() for kind in kinds}
    # A fused multiply-add is not a ufunc: only the expansion of a complex product emits one.
    assert native == elementwise._RULES.keys() - {("fma", "f")}
