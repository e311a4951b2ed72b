"""The seed and the generator of the random ops."""

from typing import Annotated

import numpy as np

import opsrt

# It is required by keyword. A call by slot may omit it, since ND4J's slots often lack one.
Seed = Annotated[int, opsrt.Arg("i", default=0)]


def make_generator(seed: int) -> np.random.Generator:
    """Return NumPy's PCG64 generator for ``seed``, which may be negative."""
    return np.random.Generator(np.random.PCG64(seed % 2**64))
