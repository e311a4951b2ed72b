"""The benchmark harness rejects wrong peers, and the manual matches the stored results."""

import numpy as np
import pytest

from benchmarks import report
from benchmarks.harness import BenchmarkCase, Measurement, check_case


@pytest.mark.parametrize("tolerance", [0, 0.5])
def test_check_rejects_a_peer_that_disagrees(tolerance):
    peers = {"correct": lambda: np.uint8([1, 2]), "wrong": lambda: np.uint8([1, 3])}
    with pytest.raises(AssertionError, match="wrong differs"):
        check_case(BenchmarkCase(lambda: np.uint8([1, 2]), peers, tolerance))


def test_summary_uses_the_fastest_peer_and_omits_call_only_rows():
    def make_measurement(op, peer_seconds, headline=False, call_only=False):
        return Measurement(op, "", headline, call_only, 1, {"slow": 99, "fast": peer_seconds}, None)

    rows = [
        make_measurement("win", 8, headline=True),
        make_measurement("loss", 0.5, headline=True),
        make_measurement("small", 1 / 32),
        make_measurement("view", 0.001, call_only=True),
    ]
    assert report.format_summary({"Group": rows}).endswith("| Group | 2 | 2.00x | 3 | **0.50x** |")
    assert report.format_losses({"Group": rows}).endswith("| Group | `loss` 0.50x (fast) |")


def test_published_summary_matches_the_stored_results():
    page, tables = report.SUMMARY_PAGE.read_text(encoding="utf-8"), report.load_tables()
    assert report.format_summary(tables) in page
    assert report.format_losses(tables) in page
