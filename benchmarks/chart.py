"""Draws the speed-ups of the stored headline rows as docs/speed.png."""

import statistics

import numpy as np
from matplotlib.figure import Figure

from benchmarks import report

LOSS_COLOR, WIN_COLOR = "#d1603d", "#2a6f97"


def draw_chart():
    groups = {
        title: np.array(speedups)
        for title, measurements in report.load_tables().items()
        if (speedups := report.list_speedups(measurements, headline_only=True))
    }
    figure = Figure((9, 0.42 * len(groups) + 1.2), layout="constrained")
    axes, rng = figure.subplots(), np.random.default_rng(0)
    for y, speedups in enumerate(groups.values()):
        colors = np.where(speedups < 1, LOSS_COLOR, WIN_COLOR)
        jitter = rng.uniform(-0.2, 0.2, speedups.size)
        axes.scatter(speedups, y + jitter, 16, colors, alpha=0.7, lw=0)
        axes.scatter(statistics.geometric_mean(speedups), y, 260, "black", marker="|")
    axes.axvline(1, color="grey", lw=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(groups)), groups)
    axes.invert_yaxis()
    axes.set_xlabel("Speed-up over the fastest peer (dot: one op, bar: geometric mean)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(report.DOCS_DIRECTORY / "speed.png", dpi=110)
