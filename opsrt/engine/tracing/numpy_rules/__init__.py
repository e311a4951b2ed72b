"""The one table of NumPy functions, each written as a decomposition into primitives.

Importing this package fills ``tracer.RULES``. A rule that raises leaves the call to NumPy.
"""

from opsrt.engine.tracing.numpy_rules import (
    creation,
    indexing,
    joining,
    numerics,
    products,
    reductions,
    shapes,
    ufuncs,
)
