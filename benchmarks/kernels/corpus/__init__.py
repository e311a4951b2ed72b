"""Plain NumPy kernels from several fields. `KERNELS` maps each name to its `Kernel`."""

from benchmarks.kernels.corpus import (
    finance,
    geometry,
    graphics,
    grids,
    learning,
    physics,
    signals,
    statistics,
)
from benchmarks.kernels.corpus.registry import KERNELS, Kernel
