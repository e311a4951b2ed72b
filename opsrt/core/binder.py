"""ND4J's calling convention: array inputs, plus one flat list of arguments for each type."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from opsrt.core.attribute_types import AttributeType, DTypeChoice, ScalarType, TupleType, UnionType
from opsrt.core.dtypes import get_dtype_name
from opsrt.core.markers import Arg, Like, Rank, Skipped
from opsrt.core.slots import Signature, Slot
from opsrt.errors import ArgumentError

ARGUMENT_LISTS = ("iargs", "targs", "bargs", "dargs", "sargs")

DTYPE_CODES = {
    1: "bool",
    3: "float16",
    5: "float32",
    6: "float64",
    17: "bfloat16",
    50: "text",
    7: "int8",
    8: "int16",
    9: "int32",
    10: "int64",
    11: "uint8",
    12: "uint16",
    13: "uint32",
    14: "uint64",
}
_CODE_BY_DTYPE = {name: code for code, name in DTYPE_CODES.items()}


@lru_cache(maxsize=1024)
def get_list_layout(signature: Signature, letter: str) -> list[tuple[Slot, Arg]]:
    """Return, in order, the slots that the argument list ``letter`` fills, each with its marker."""
    pairs = [
        (slot, marker)
        for slot in signature.slots.values()
        for marker in slot.arg_markers
        if marker.letter == letter
    ]
    ordered = [(slot, marker) for slot, marker in pairs if marker.at is None]
    for slot, marker in sorted(pairs, key=lambda pair: pair[1].at or 0):
        if marker.at is not None:
            ordered.insert(marker.at, (slot, marker))
    return ordered


def _get_union_members(value_type: AttributeType | None) -> tuple[AttributeType | None, ...]:
    return value_type.options if isinstance(value_type, UnionType) else (value_type,)


def _count_list_values(value_type: AttributeType | None) -> int | None:
    """Return how many list entries a value consumes, or ``None`` for all the remaining ones.

    ``value_type`` is ``None`` for an array.
    """
    tuples = [member for member in _get_union_members(value_type) if isinstance(member, TupleType)]
    if value_type is None or any(member.is_variadic for member in tuples):
        return None
    return sum(_count_list_values(item) or 1 for item in tuples[0].items) if tuples else 1


def _unflatten_values(value_type: AttributeType | None, values: list[Any]) -> Any:
    """Nest the flat ``values`` as ``value_type`` requires."""
    members = _get_union_members(value_type)
    tuple_type = next((member for member in members if isinstance(member, TupleType)), None)
    accepts_scalar = tuple_type is None or any(
        member and member.letter and not isinstance(member, TupleType) for member in members
    )
    if accepts_scalar and len(values) == 1:
        return values[0]
    if tuple_type is None:
        return values
    item_type = tuple_type.items[0]
    step = _count_list_values(item_type) or len(values) or 1
    starts = range(0, len(values), step)
    return [_unflatten_values(item_type, values[start : start + step]) for start in starts]


def _decode_value(slot: Slot, marker: Arg, value: Any) -> Any:
    """Return what the list entry ``value`` means, if it is an enumeration code or a dtype code."""
    members = _get_union_members(slot.attribute_type)
    is_dtype = any(isinstance(member, DTypeChoice) for member in members)
    if (marker.codes or is_dtype) and isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Integral) and int(value) in dict(marker.extra_codes):
        return dict(marker.extra_codes)[int(value)]
    if marker.dtype and isinstance(value, Real):
        with np.errstate(all="ignore"):
            array = np.array(value).astype(marker.dtype)
        return array if array.dtype.kind == "f" or array == value else value
    if marker.codes:
        if isinstance(value, Integral) and 0 <= int(value) < len(marker.codes):
            return marker.codes[int(value)]
        if marker.other is None or not isinstance(value, Integral):
            codes = ", ".join(f"{code} ({meaning})" for code, meaning in enumerate(marker.codes))
            raise ArgumentError(f"{slot.name!r} needs one of the codes {codes}, got {value!r}")
        return marker.other
    scalar_types = {member.type for member in members if isinstance(member, ScalarType)}
    if scalar_types & {bool, int, float} == {bool} and isinstance(value, Real):
        return bool(value)
    if scalar_types & {bool, float} == {float} and isinstance(value, bool):
        return float(value)
    return DTYPE_CODES.get(value, value) if is_dtype and isinstance(value, int) else value


def _infer_dtype_attributes(
    signature: Signature, skipped: Slot, substitutes: list[Any]
) -> dict[str, Any]:
    """Return defaults for the dtype attributes that are ``Like`` the omitted input ``skipped``.

    ND4J reads dtypes by input position, so they follow the input at that position, which is the
    only element of ``substitutes``, if there is one.
    """
    return {
        slot.name: array.dtype
        for slot in signature.slots.values()
        for array in substitutes
        if slot.attribute_type and slot.get_marker(Like) == Like(skipped.name)
        if hasattr(array, "dtype")
    }


def _has_shared_entries(slot: Slot, marker: Arg) -> bool:
    """Return whether ``slot`` has no length of its own, so that it takes the remaining entries."""
    has_length = marker.counted or marker.flags_input or marker.count
    return not has_length and _count_list_values(slot.attribute_type) is None


def _split_list(
    list_name: str, entries: Sequence[Any], layout: Sequence[tuple[Slot, Arg]]
) -> Iterator[tuple[Slot, Arg, list[Any]]]:
    """Yield each slot of ``layout`` that ``entries`` reach, with its marker and its entries."""
    remaining = list(entries)
    # A single array slot consumes the rest of the list; several take one scalar each.
    arrays_are_scalars = sum(slot.attribute_type is None for slot, _ in layout) > 1
    for slot, marker in layout:
        if marker.is_last and remaining:
            yield slot, marker, [remaining.pop()]
    for index, (slot, marker) in enumerate(layout):
        if not remaining or marker.is_last:
            continue
        if marker.flags_input or (arrays_are_scalars and slot.attribute_type is None):
            count = 1
        elif marker.counted:
            count = remaining.pop(0)
            if not isinstance(count, Integral) or not 0 <= int(count) <= len(remaining):
                raise ArgumentError(
                    f"{slot.name!r} needs a count from 0 to {len(remaining)} in {list_name}, "
                    f"got {count!r}"
                )
        elif _has_shared_entries(slot, marker):  # several such slots take equal parts
            count = -(-len(remaining) // sum(_has_shared_entries(*pair) for pair in layout[index:]))
        else:
            count = marker.count or _count_list_values(slot.attribute_type) or 1
        yield slot, marker, remaining[:count]
        del remaining[:count]
    if remaining:
        expected = ", ".join(slot.name for slot, _ in layout) or "none"
        raise ArgumentError(f"has {len(remaining)} too many {list_name}; it takes {expected}")


def _arrange_inputs(
    signature: Signature, inputs: Sequence[Any], entries_by_list: Mapping[str, Sequence[Any]]
) -> tuple[list[Any], dict[str, Any], dict[str, Any]]:
    """Put ND4J's ``inputs`` in the order of ``signature``, with ``None`` for those omitted.

    Return them, the inputs that are passed by name instead, and the defaults that they imply.
    """
    inputs, named, defaults = list(inputs), dict[str, Any](), dict[str, Any]()
    omitted = {
        slot.name for slot in signature.inputs if slot.get_marker(Skipped) == Skipped(len(inputs))
    }
    for list_name, entries in entries_by_list.items():
        layout = get_list_layout(signature, list_name[0])
        if any(marker.flags_input for _, marker in layout):
            for slot, marker, values in _split_list(list_name, entries, layout):
                if marker.flags_input and slot.is_input and not values[0]:
                    omitted.add(slot.name)
                elif marker.flags_input and not slot.is_input and values[0] and inputs:
                    named[slot.name] = inputs.pop()
        for slot, marker in layout:
            if marker.takes_scalar_input and len(inputs) > 1:
                index = -1 if np.size(inputs[-1]) == 1 and np.ndim(inputs[0]) > 0 else 0
                named[slot.name] = inputs.pop(index)
    for index, slot in enumerate(signature.inputs):
        rank, is_last_given = slot.get_marker(Rank), index == len(inputs) - 1
        if rank and slot.default is None and is_last_given and slot is not signature.inputs[-1]:
            # The rank tells which of two optional inputs is the one that is passed.
            if hasattr(inputs[index], "ndim") and inputs[index].ndim not in rank:
                omitted.add(slot.name)
        if slot.name in omitted and index <= len(inputs):
            defaults |= _infer_dtype_attributes(signature, slot, inputs[index : index + 1])
            inputs.insert(index, None)
    return inputs, named, defaults


def _decode_constant_input(slot: Slot, value: Any) -> Any:
    """Return an array that is passed for an integer ``slot`` as ND4J reads it.

    A float array of whole numbers counts as integers, and a matrix as a vector, unless the slot
    holds nested tuples.
    """
    value_type = slot.attribute_type
    if not (isinstance(value, np.ndarray) and value_type and value_type.letter == "i"):
        return value
    if value.dtype.kind == "f" and (np.abs(value) < 2**53).all() and not (value % 1).any():
        value = value.astype(np.int64)
    tuples = [member for member in _get_union_members(value_type) if isinstance(member, TupleType)]
    is_flat = all(isinstance(member.items[0], ScalarType) for member in tuples)
    return value.ravel() if is_flat and value.ndim > 1 else value


def decode_slot_arguments(
    signature: Signature, inputs: Sequence[Any], lists: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments of an ND4J-style call by parameter name.

    ``lists`` has a sequence or ``None`` for each name in ``ARGUMENT_LISTS``.
    """
    entries_by_list = {}
    for list_name, entries in zip(ARGUMENT_LISTS, lists, strict=True):
        if entries is None:
            continue
        if isinstance(entries, str | bytes) or not hasattr(entries, "__len__"):
            raise ArgumentError(f"{list_name} needs a list, got {entries!r}")
        layout = get_list_layout(signature, list_name[0])
        if len(entries) and any(entries[0] in marker.ignored_prefixes for _, marker in layout):
            entries = entries[1:]
        if len(entries):
            entries_by_list[list_name] = entries
    inputs, named_inputs, defaults = _arrange_inputs(signature, inputs, entries_by_list)
    if repeated := named_inputs.keys() & keywords.keys():
        raise ArgumentError(f"{repeated.pop()!r} is given twice: by keyword and as an input")
    arguments = signature.name_arguments(inputs, {**keywords, **named_inputs})
    input_names = {name for name, value in arguments.items() if value is not None} - set(keywords)
    for name in input_names:
        arguments[name] = _decode_constant_input(signature.slots[name], arguments[name])
    for list_name, entries in entries_by_list.items():
        layout = [
            (slot, marker)
            for slot, marker in get_list_layout(signature, list_name[0])
            if not (marker.shifts and slot.name in input_names)
        ]
        for slot, marker, values in _split_list(list_name, entries, layout):
            if marker.flags_input:
                continue
            if slot.name in keywords:
                raise ArgumentError(f"{slot.name!r} is given twice: by keyword and in {list_name}")
            decoded = [_decode_value(slot, marker, value) for value in values]
            if marker.wins or arguments.get(slot.name) is None:
                arguments[slot.name] = _unflatten_values(slot.attribute_type, decoded)
    for slot in signature.slots.values():
        for marker in slot.arg_markers:
            if marker.default is not None:
                defaults[slot.name] = marker.default
    return defaults | arguments


def _flatten_tuples(value: Any) -> list[Any]:
    if not isinstance(value, tuple):
        return [value]
    return [leaf for item in value for leaf in _flatten_tuples(item)]


def _encode_value(slot: Slot, marker: Arg, value: Any) -> list[Any] | None:
    """Return the list entries that decode to ``value``, or ``None`` if there are none."""
    if slot.attribute_type is None or value is None or marker.flags_input:
        return None
    if marker.codes:
        codes = (*marker.codes, marker.other)
        return [codes.index(value)] if value in codes else None
    if marker.letter == "i" and hasattr(value, "itemsize"):
        code = _CODE_BY_DTYPE.get(get_dtype_name(value))
        return None if code is None else [code]
    # A flat list cannot represent every value, for example an empty or one-element tuple.
    entries = _flatten_tuples(value)
    count = marker.count or _count_list_values(slot.attribute_type)
    if not entries or count not in (None, len(entries)) or entries[0] in marker.ignored_prefixes:
        return None
    decoded = slot.convert(_unflatten_values(slot.attribute_type, entries))
    if repr(decoded) != repr(value):
        return None
    return [len(entries), *entries] if marker.counted else entries


def encode_slot_arguments(
    signature: Signature, arguments: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Return inputs and keywords for ``opsrt.call``, with all that fits in the argument lists."""
    remaining, lists = dict(arguments), dict[str, list[Any]]()
    for list_name in ARGUMENT_LISTS:
        layout = get_list_layout(signature, list_name[0])
        if any(marker.is_last for _, marker in layout):
            continue
        is_shared = sum(_has_shared_entries(*pair) for pair in layout) > 1
        for slot, marker in layout:
            entries = _encode_value(slot, marker, remaining.get(slot.name))
            if entries is None or (is_shared and _has_shared_entries(slot, marker)):
                break
            lists.setdefault(list_name, []).extend(entries)
            del remaining[slot.name]
            if _has_shared_entries(slot, marker):
                break
    inputs, keywords = signature.split_arguments(remaining)
    while inputs and inputs[-1] is None:
        inputs.pop()
    if any(slot.get_marker(Skipped) == Skipped(len(inputs)) for slot in signature.inputs):
        inputs, keywords = [], remaining
    return inputs, keywords | lists
