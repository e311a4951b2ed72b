"""ND4J's calls of the rest of its catalogue, including the backward ops."""

import pytest

import opsrt
from tests.ops.nd4j_exceptions import LINES_BY_REASON
from tests.ops.nd4j_support import check_case, read_cases

CASES = read_cases("catalogue.jsonl")
EXCEPTED_LINES = {line for lines in LINES_BY_REASON.values() for line in lines}


def get_failure(line):
    """Return why the case at `line` fails, or `None` if it passes."""
    try:
        with opsrt.config(engine="numpy"):
            check_case(CASES[line])
    except (AssertionError, opsrt.OpError) as error:
        return " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return None


@pytest.mark.parametrize("name", sorted({case["op"] for case in CASES.values()}))
def test_only_the_listed_exceptions_fail(name):
    failure_by_line = {line: get_failure(line) for line in CASES if CASES[line]["op"] == name}
    unexpected = [
        f"line {line}: {failure or 'passes, but is listed as an exception'}"
        for line, failure in failure_by_line.items()
        if (failure is not None) != (line in EXCEPTED_LINES)
    ]
    if unexpected:
        pytest.fail("\n".join(unexpected), pytrace=False)


@pytest.mark.parametrize(("is_backward", "minimum_rate"), [(False, 0.98), (True, 0.95)])
def test_exceptions_are_rare(is_backward, minimum_rate):
    lines = {line for line in CASES if CASES[line]["op"].endswith(("_bp", "_grad")) == is_backward}
    assert len(lines - EXCEPTED_LINES) >= minimum_rate * len(lines)
