"""The comparison that the resize and crop tests share."""

from functools import partial

import numpy as np

assert_close = partial(np.testing.assert_allclose, rtol=0, atol=1e-3)
