"""ND4J's calls of the image, string and indexing ops."""

import pytest

from tests.ops.nd4j_support import check_case, read_cases

CASES = read_cases("cases.jsonl")


@pytest.mark.parametrize("line", CASES, ids=lambda line: f"{CASES[line]['op']}-{line}")
def test_case(line):
    check_case(CASES[line])
