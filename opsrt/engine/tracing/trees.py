"""Nested tuples, lists and dicts of arrays."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from opsrt.errors import ArgumentError


class TreeDef(NamedTuple):
    """How leaves are nested. A leaf has no ``container``."""

    container: Any = None
    keys: tuple[Any, ...] = ()
    children: tuple[TreeDef, ...] = ()

    def unflatten(self, leaves: Iterator[Any]) -> Any:
        """Nest the next items of ``leaves``."""
        if self.container is None:
            return next(leaves)
        items = [child.unflatten(leaves) for child in self.children]
        if self.container is dict:
            return dict(zip(self.keys, items, strict=True))
        return getattr(self.container, "_make", self.container)(items)

    def flatten_like(self, tree: Any) -> list[Any]:
        """Return the leaves of ``tree``, in which ``None`` stands for all the leaves below it."""
        if self.container is None:
            return [tree]
        items = [None] * len(self.children) if tree is None else tree
        if isinstance(items, dict) and items.keys() == set(self.keys):
            items = [items[key] for key in self.keys]
        if not isinstance(items, tuple | list) or len(items) != len(self.children):
            raise ArgumentError(
                f"{len(self.children)} arrays are needed, nested as the results are"
            )
        pairs = zip(self.children, items, strict=True)
        return [leaf for child, item in pairs for leaf in child.flatten_like(item)]


LEAF = TreeDef()


def is_container(value: Any) -> bool:
    kind = type(value)
    return (
        kind is tuple
        or kind is list
        or kind is dict
        or (issubclass(kind, tuple) and hasattr(kind, "_make"))
    )


def flatten_tree(
    tree: Any, is_branch: Callable[[Any], bool] = is_container
) -> tuple[list[Any], TreeDef]:
    leaves: list[Any] = []

    def visit_node(value: Any) -> TreeDef:
        if not is_branch(value):
            leaves.append(value)
            return LEAF
        if type(value) is dict:
            return TreeDef(dict, tuple(value), tuple(map(visit_node, value.values())))
        return TreeDef(type(value), (), tuple(map(visit_node, value)))

    treedef = visit_node(tree)
    result, leaves = leaves, []  # the recursive closure is a cycle, which must not keep the leaves
    return result, treedef


def map_tree(function: Callable[[Any], Any], tree: Any) -> Any:
    leaves, treedef = flatten_tree(tree)
    return treedef.unflatten(map(function, leaves))
