"""Records the branches that an op's code takes, so that few calls need to be compiled."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from sys import monitoring
from types import CodeType
from typing import Any

from opsrt.core.op import Op

type Branch = tuple[str, int, int, int]  # file, function's line, source and destination offsets

_TOOL_IDS = (4, 3)  # the identifiers that Python reserves for no other kind of tool


@contextmanager
def record_branches(op: Op[..., Any]) -> Iterator[set[Branch]]:
    """Yield a set that receives each branch taken in the package that declares ``op``."""
    package = sys.modules.get("opsrt.ops" if op.is_builtin else op.namespace)
    source_paths = tuple(getattr(package, "__path__", None) or [inspect.getfile(op.kernel)])
    branches: set[Branch] = set()

    def record_branch(code: CodeType, source: int, destination: int) -> object:
        if not code.co_filename.startswith(source_paths):
            return monitoring.DISABLE
        branches.add((code.co_filename, code.co_firstlineno, source, destination))
        return None

    tool_id = min(_TOOL_IDS, key=lambda tool_id: monitoring.get_tool(tool_id) is not None)
    events = monitoring.events.BRANCH_LEFT, monitoring.events.BRANCH_RIGHT
    monitoring.use_tool_id(tool_id, "opsrt.testing")
    try:
        for event in events:
            monitoring.register_callback(tool_id, event, record_branch)
        monitoring.set_events(tool_id, sum(events))
        monitoring.restart_events()
        yield branches
    finally:
        monitoring.free_tool_id(tool_id)
