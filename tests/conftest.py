import os

import hypothesis
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--deep", action="store_true", help="generate many more test calls for the op contracts"
    )


@pytest.fixture(params=["numpy", "compiled"])
def engine(request):
    """Run the test once with each engine."""
    import opsrt

    with opsrt.config(engine=request.param):
        yield request.param
