"""Traces a kernel to an executable, for tests that look below ``opsrt.fuse``."""

from opsrt.engine.execution.executable import Executable
from opsrt.engine.tracing.recording import activate_trace, create_argument
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.trees import flatten_tree
from opsrt.runtime.settings import get_settings, use_settings


def trace_executable(kernel, arrays):
    """Return a new executable of ``kernel``, and its operands: ``arrays``, then the constants.

    The trace has no values, so a step that cannot be traced raises instead of running on NumPy.
    """
    trace = Trace(has_values=False)
    with activate_trace(trace):
        arguments = [create_argument(trace, array, is_read_only=True) for array in arrays]
        results, _ = flatten_tree(enter_function(trace, kernel)(*arguments))
        roots = [result.get_node() for result in results]
    return Executable(roots, trace.effects), [*arrays, *trace.values[len(arrays) :]]


def use_compiled_engine(thread_count):
    """Compile every kernel, and split it over ``thread_count`` threads however small it is."""
    settings = get_settings()._replace(engine="compiled", threads=thread_count, always_split=True)
    return use_settings(settings)
