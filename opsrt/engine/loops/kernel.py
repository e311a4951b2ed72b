"""The unit of fusion: nodes that one loop nest computes without storing them."""

from dataclasses import dataclass, field

from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.ir.types import Shape


@dataclass(eq=False)
class Kernel:
    """The loop axes are those of ``shape``, and one more if ``fold_axis`` is ``len(shape)``.

    Attributes:
        roots: The nodes that are stored. Each has ``shape``.
        nodes: All the nodes that are computed, including the roots.
        line_buffered: The pads that are read from a ring buffer of rows.
        looped_folds: The folds that run as a loop along ``fold_axis``. The others are unrolled.
        is_row_fold: That loop is vectorized, instead of the loop over the results.
        is_compilable: A compiled loop can compute the nodes. Otherwise there is a single node.
    """

    shape: Shape
    roots: list[Node] = field(default_factory=list)
    nodes: set[Node] = field(default_factory=set)
    line_buffered: set[Node] = field(default_factory=set)
    looped_folds: set[Node] = field(default_factory=set)
    fold_axis: int | None = None
    fold_length: int = 1
    is_row_fold: bool = False
    is_compilable: bool = True

    def sort_nodes(self) -> list[Node]:
        """List the computed nodes and the stored nodes that they read, operands first."""
        return sort_topologically(self.roots, lambda x: x.operands if x in self.nodes else ())

    def list_inputs(self) -> list[Node]:
        return [node for node in self.sort_nodes() if node not in self.nodes]
