"""What holds for every built-in op, so that a new one cannot go untested."""

import doctest

import numpy as np
import pytest

import opsrt
import opsrt.testing
from tests.support import list_builtin_ops


@pytest.mark.parametrize("name", list_builtin_ops())
def test_contracts(name, request):
    examples = 300 if request.config.getoption("--deep") else 8
    opsrt.testing.check(name, examples=examples, strict=True)


@pytest.mark.parametrize("name", list_builtin_ops())
def test_docstring_example(name):
    names = {"np": np, "opsrt": opsrt, "ops": opsrt.ops}
    test = doctest.DocTestParser().get_doctest(opsrt.get(name).__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert attempted
    assert not failed
