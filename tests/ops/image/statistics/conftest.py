import pytest

import opsrt


@pytest.fixture(autouse=True)
def use_three_threads():
    """Split large images unevenly, whatever the machine's CPU count."""
    with opsrt.config(threads=3):
        yield
