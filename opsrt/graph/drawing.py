"""Displays a graph: as lines of text, and as a picture for notebooks."""

import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape

from opsrt.core.dtypes import get_dtype_name
from opsrt.core.inlining import OpCallee
from opsrt.core.spec import Spec
from opsrt.engine.ir.node import Node
from opsrt.engine.primitives import CALL, CONSTANT, INPUT, OUTPUT
from opsrt.engine.primitives.sources import get_constant_value
from opsrt.graph.nodes import NodeList

_BOX_WIDTH, _BOX_HEIGHT, _GAP = 210, 40, 24
_MAX_PRINTED_ELEMENTS = 4


def format_type(node: Node) -> str:
    shape = Spec.from_array(node).shape
    return f"{get_dtype_name(node.dtype)} {'(unknown rank)' if shape is None else shape}"


def _list_steps(body: NodeList) -> Iterator[tuple[Node, list[Node]]]:
    """Yield each node that computes something, with its outputs."""
    outputs = {(x.operands[0], x.params): x for x in body.nodes if x.primitive is OUTPUT}
    for node in body.nodes:
        if node.primitive is CALL:
            indices = range(len(node.params.specs))
            yield node, [outputs.get((node, k)) or OUTPUT(node, params=k) for k in indices]
        elif node.primitive not in (INPUT, CONSTANT, OUTPUT):
            yield node, [node]


def _format_source(body: NodeList, node: Node) -> str:
    if node.primitive is CONSTANT:
        return str(get_constant_value(node))
    array = body.constants[node.params.slot]
    return (
        reprlib.repr(array.tolist())
        if array.size <= _MAX_PRINTED_ELEMENTS
        else f"<{format_type(node)}>"
    )


def _format_attributes(node: Node) -> list[str]:
    if node.primitive is not CALL or not isinstance(callee := node.params.callee, OpCallee):
        return []
    slots, values = callee.op.signature.slots, callee.arguments.values
    changed = (name for name in values if repr(values[name]) != repr(slots[name].default))
    return [f"{name}={reprlib.repr(values[name])}" for name in changed]


def format_listing(body: NodeList, input_names: Sequence[str]) -> str:
    inputs, steps = body.nodes[: body.input_count], list(_list_steps(body))
    labels = {
        x: name if name.isidentifier() else repr(name)
        for x, name in zip(inputs, input_names, strict=True)
    }
    labels |= {node: f"%{k}" for k, node in enumerate(x for _, outputs in steps for x in outputs)}

    def format_values(nodes: Sequence[Node]) -> list[str]:
        return [labels.get(node) or _format_source(body, node) for node in nodes]

    def format_declarations(nodes: Sequence[Node]) -> str:
        return ", ".join(f"{labels[node]}: {format_type(node)}" for node in nodes)

    lines = [f"Graph({format_declarations(inputs)})"]
    for node, outputs in steps:
        arguments = ", ".join(format_values(node.operands) + _format_attributes(node))
        targets = f"{format_declarations(outputs)} = " if outputs else ""
        lines.append(f"  {targets}{node.primitive.describe(node)}({arguments})")
    return "\n".join([*lines, f"  return {', '.join(format_values(body.roots))}"])


def _get_corner(column: int, row: int) -> tuple[int, int]:
    return 4 + column * (_BOX_WIDTH + _GAP), 4 + row * (_BOX_HEIGHT + _GAP)


def _draw_text(x: int, y: int, text: str, font_size: int) -> str:
    style = f'text-anchor="middle" font-family="sans-serif" font-size="{font_size}" fill="#222"'
    text = text if text.isprintable() else repr(text)
    return f'<text x="{x + _BOX_WIDTH // 2}" y="{y}" {style}>{escape(text)}</text>'


def draw_svg(body: NodeList, input_names: Sequence[str]) -> str:
    boxes = [(name, node, [node]) for name, node in zip(input_names, body.nodes, strict=False)]
    boxes += [(x.primitive.describe(x), x, outputs) for x, outputs in _list_steps(body) if outputs]
    cells: dict[Node, tuple[int, int]] = {}  # the column and row of each value
    column_counts: Counter[int] = Counter()
    edges, shapes = [], []
    for title, node, outputs in boxes:
        sources = [cells[operand] for operand in node.operands if operand in cells]
        row = max((source_row + 1 for _, source_row in sources), default=0)
        cells |= dict.fromkeys(outputs, (column_counts[row], row))
        x, y = _get_corner(column_counts[row], row)
        column_counts[row] += 1
        for source_x, source_y in (_get_corner(*source) for source in sources):
            path = (
                f"M{source_x + _BOX_WIDTH // 2} {source_y + _BOX_HEIGHT} L{x + _BOX_WIDTH // 2} {y}"
            )
            edges.append(f'<path d="{path}" stroke="#888"/>')
        fill = "#d7ecd9" if set(outputs) & set(body.roots) else "#eef2f8"
        shapes += [
            f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" '
            f'rx="6" fill="{fill}"/>',
            _draw_text(x, y + 17, title, 13),
            _draw_text(x, y + 33, format_type(outputs[0]), 11),
        ]
    width, height = _get_corner(max(column_counts.values(), default=0), len(column_counts))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
    return "".join([opening, *edges, *shapes, "</svg>"])
