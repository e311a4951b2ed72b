"""Random programs with views, assignments and changing globals behave as they do in NumPy."""

import numpy as np
import pytest
from hypothesis import example, given, note, settings
from hypothesis import strategies as st

import opsrt
from tests.engine.tracing.support import assert_matches

SIDE = 6
VARIABLES = st.sampled_from("abcd")
# Every expression and variable is a SIDE x SIDE array. Integer arithmetic wraps and sums of a few
# small floats are exact, so results are compared exactly.
EXPRESSIONS = [
    "{0}",
    "{0}.T",
    "{0}[::-1]",
    "{0}[:, ::-1]",
    "{0}.copy()",
    "{0} + {1}",
    "{0} * GAIN",
    "{0} - TABLE",
    "np.maximum({0}, {1}[{index}])",
    "np.where({0} > {1}, {0}, GAIN).astype({0}.dtype)",
    "{0} - {1}.sum({axis}, keepdims=True, dtype={1}.dtype)",
    "{0} + {1}.max({axis})",
    "{0}.cumsum({axis}, dtype={0}.dtype)",
    "np.roll({0}, {index}, {axis})",
    "np.pad({0}, 1, '{mode}')[2:, :-2]",
    "np.concatenate([{0}[{index}:], {1}[:{index}]])",
    "np.stack([{0}[:, :3], {1}[:, 3:]], -1).reshape(6, 6)",
    "{0}[{1}.argmax({axis})]",
    "np.sort({0}, {axis})",
    "np.zeros((6, 6), {0}.dtype)",
]
STATEMENTS = [
    "{target} = {value}",
    "{target} = {value}",
    "{target} += {value}",
    "{target}[{region}] = ({value})[{source_region}]",
    "{target}[{region}] -= ({value})[{source_region}]",
    "{target}[{index}] = GAIN",
    # Without the copy, NumPy overwrites an element of the row before it has read it.
    "{target}[:, {index}] = ({value})[{index}].copy()",
    "{target}[{0} > {1}] = GAIN",
    "mask = {0} > 0; {target}[mask] = ({value})[mask] + 1",
    "{target}[[{index}, 5]] = ({value})[:2]",
    "np.subtract({0}, {value}, out={target}, where={1} > 0)",
    "TABLE[{index}] += 1",
    "if {0}[1, {index}] > 0: {target} = {value}",
]
SLICES = st.sampled_from([":3", "3:", "1:4", "::2", "1::2", "::-2", "4:1:-1"])
REGIONS = st.tuples(SLICES, SLICES).map(", ".join)


@st.composite
def draw_statement(draw):
    operands = draw(VARIABLES), draw(VARIABLES)
    fields = {
        "target": draw(VARIABLES),
        "index": draw(st.integers(-4, 4).filter(lambda index: index != -1)),
        "axis": draw(st.integers(0, 1)),
        "mode": draw(st.sampled_from(["constant", "edge", "reflect", "wrap"])),
        "region": draw(REGIONS),
        "source_region": draw(REGIONS),
    }
    value = draw(st.sampled_from(EXPRESSIONS)).format(*operands, **fields)
    return draw(st.sampled_from(STATEMENTS)).format(*operands, value=value, **fields)


def run_program(source, dtype, decorate):
    """Return the results, arguments and captured table of three calls with changing globals."""
    rng = np.random.default_rng(0)
    namespace = {"np": np, "TABLE": np.arange(SIDE, dtype=dtype)}
    exec(source, namespace)
    function, observations = decorate(namespace["program"]), []
    for gain in 2, 2, 3:
        namespace["GAIN"] = gain
        namespace["TABLE"][0] += 1
        inputs = list(rng.integers(-4, 5, (2, SIDE, SIDE)).astype(dtype))
        observations.append((function(*inputs), inputs, namespace["TABLE"].copy()))
    return observations


@pytest.mark.parametrize(("engine_name", "example_count"), [("numpy", 150), ("compiled", 12)])
def test_random_programs_match_numpy(engine_name, example_count, request):
    @settings(max_examples=example_count * (30 if request.config.getoption("--deep") else 1))
    @given(
        st.lists(draw_statement(), min_size=2, max_size=8), st.sampled_from(["int16", "float64"])
    )
    @example(["c = a.T", "c[:3, ::2] -= b[3:, 1:4]", "d = a * GAIN", "a += c"], "int16")
    def check_program(statements, dtype):
        lines = ["c, d = a + b, a.copy()", *statements, "return a + 0, b + 0, c, d"]
        source = "def program(a, b):\n" + "".join(f"    {line}\n" for line in lines)
        note(source)
        with opsrt.config(engine=engine_name):
            actual = run_program(source, dtype, opsrt.fuse)
        assert_matches(actual, run_program(source, dtype, lambda function: function))

    check_program()
