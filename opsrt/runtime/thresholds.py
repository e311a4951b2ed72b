"""Size thresholds that choose between equivalent code paths of a kernel."""

from opsrt.runtime.settings import get_settings


def reaches_threshold(size: float, threshold: float) -> bool:
    """Return ``size >= threshold``, for a kernel that has a faster code path for large inputs.

    The ``engines`` contract makes this true for every ``size`` above 0, so that it tests that
    path on small inputs. Both paths must give bitwise identical results. Call it outside
    traced functions, whose branches are fixed when they are traced.
    """
    return size >= threshold or (size > 0 and get_settings().always_split)
