"""Loads the pickles of opsrt 0.1.0, which name that release's internal modules and classes.

``_REPLACEMENTS`` maps each such name to its equivalent. An import hook serves the table: it creates
the modules that no longer exist, and adds the missing names to those that still do. ``pickle.load``
imports ``opsrt``, which installs the hook, before it imports any of them.
"""

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

import opsrt
from opsrt.core import op_pickling, results
from opsrt.core.slots import Arguments


def _make_factory_class(factory: Callable[..., Any]) -> type:
    """Wrap ``factory`` in a class, since pickle creates a named tuple with ``cls.__new__``."""
    return type("Factory", (), {"__new__": lambda _, *args: factory(*args)})


def _make_record_class(*fields: str) -> type:
    """Return a substitute for a named tuple with ``fields``."""
    return _make_factory_class(lambda *values: SimpleNamespace(zip(fields, values, strict=True)))


def _restore_op(module: str, name: str) -> Any:
    return op_pickling.restore_op(name, module)


def _make_op_step(op: Any, arguments: Arguments) -> Callable[..., Sequence[Any]]:
    """Return the function that repeats a recorded op call, given its inputs."""

    def call_op(inputs: Sequence[Any], _output_specs: Any) -> Sequence[Any]:
        args, kwargs = op.signature.split_arguments(arguments.to_dict(inputs))
        result = op(*args, **kwargs)
        return result if isinstance(result, tuple) else [result]

    return call_op


def _make_deferred_step(_name: str, function: Any) -> Callable[..., Sequence[Any]]:
    """Return the function that repeats a deferred step.

    ``function`` is a node's bound method, or ``partial(_run_check, make_check)``.
    """
    from opsrt.formats.importer.tracing import run_or_defer

    action = function.args[0]() if isinstance(function, partial) else function.__self__
    return lambda inputs, output_specs: run_or_defer(action, inputs, lambda: output_specs)


def _nest_outputs(layout: Any, leaves: Iterator[Any]) -> Any:
    """Nest ``leaves`` in the tuples, lists and dicts that ``layout`` describes."""
    if layout.container is None:
        return next(leaves)
    items = [_nest_outputs(part, leaves) for part in layout.parts]
    if layout.container is dict:
        return dict(zip(layout.keys, items, strict=True))
    return getattr(layout.container, "_make", layout.container)(items)


def _restore_graph(
    tape: Any, layout: Any, input_names: Sequence[str], output_names: Sequence[str]
) -> Any:
    """Trace the recorded steps again. ``tape`` identifies values by their index in its specs."""

    def run_steps(*inputs: Any) -> Any:
        values = tape.constants | dict(enumerate(inputs))
        for step in tape.steps:
            output_specs = [tape.specs[index] for index in step.outputs]
            outputs = step.function([values[index] for index in step.inputs], output_specs)
            values.update(zip(step.outputs, outputs, strict=False))
        return _nest_outputs(layout, (values[index] for index in tape.results))

    graph = opsrt.trace(run_steps, *tape.specs[: tape.arity])
    graph.input_names, graph.output_names = tuple(input_names), tuple(output_names)
    return graph


def _compute_gradient(function: Any, argnums: Any, /, *args: Any, **kwargs: Any) -> Any:
    return opsrt.grad(function, argnums)(*args, **kwargs)


def _restore_node(kind: str, **data: Any) -> Any:
    node = opsrt.restore_pickle(2, kind, {"data": data})
    node.compute_present = node.run  # the method that a deferred step names
    return node


def _restore_onnx_node(proto: Any, context: Any) -> Any:
    functions = [function.SerializeToString() for function in context.functions.values()]
    node = proto.SerializeToString()
    return _restore_node("onnx node", node=node, opsets=context.opsets, functions=functions)


def _make_check(node_type: str, *arguments: Any) -> Any:
    from opsrt.formats.importer.runtime_checks import RuntimeCheck

    return RuntimeCheck(node_type, arguments)


def _run_check(make_check: Callable[[], Any], *inputs: Any) -> Any:
    return make_check().run(*inputs)


class _Taps:
    """Turns into ``opsrt.Taps``, which is built from the padded tables in the pickled state."""

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        form = state["form"]
        shape = (*form.stack, form.outputs)
        count, weights = int(np.prod(shape)), None
        if form.dtype is not None:
            weights = state["_tables"][form.dtype][: form.width, :count].T
            weights = weights.reshape(*shape, form.width)
        self.__class__ = opsrt.Taps
        self.__init__(form.length, state["_starts"][:count].reshape(shape), weights)


class _TensorRecord:
    """Turns into today's ``TensorRecord``."""

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        from opsrt.formats.tensors.records import TensorRecord

        self.__class__ = TensorRecord
        fields = "name shape type_name value_source _dtype _decode _expands _label _options"
        self.__init__(*(state[field] for field in fields.split()))


def _get_format_methods(format_name: str) -> SimpleNamespace:
    """Return a substitute for the object whose methods were ``load_tensor`` and the like."""
    package = importlib.import_module(f"opsrt.{format_name}")
    return SimpleNamespace(vars(package), _from_values=package.tensors._decode_typed_field)


def _decode_external_data(element_type: Any, count: int, location: Any, mmap: bool) -> Any:
    from opsrt.onnx import external_data, tensors

    return tensors._decode_raw_data(element_type, count, external_data.locate_data(*location), mmap)


class _ResultType:
    """Refers to the named tuple with the space-separated ``fields`` that an op returns."""

    def __init__(self, op_name: str, fields: str) -> None:
        self.op_name, self.fields = op_name, fields.split()


def _map_to_package(package: str, names: str) -> dict[str, str]:
    """Map each of the space-separated ``names`` to the public name in ``package``."""
    return {name: f"{package}:{name}" for name in names.split()}


_EXTREMA_FIELDS = "minimum maximum min_positions max_positions"

# By module under opsrt, then by name. A string is the "module:name" of the replacement.
_REPLACEMENTS: dict[str, dict[str, Any]] = {
    # Ops and their results.
    "core.registry": {"restore": _restore_op},
    "core.results": {"_numbered": lambda *values: results.make_numbered_outputs(values)},
    "ops.corners": {"Corners": _ResultType("fast_corners", "positions strengths")},
    "ops.extremes": {
        "FirstMinMax": _ResultType("min_max_location", _EXTREMA_FIELDS),
        "MinMaxLocation": _ResultType("min_max_location", f"{_EXTREMA_FIELDS} min_count max_count"),
    },
    "ops.gradients": {"Gradients": _ResultType("derivative", "gx gy")},
    "ops.moments": {"MeanStddev": _ResultType("mean_stddev", "mean stddev")},
    "ops.ranking": {"TopK": _ResultType("top_k", "values indices")},
    "ops.strings.ragged": {
        "Padded": _ResultType("ragged_to_dense", "dense counts"),
        "Ragged": _ResultType("string_split", "values row_splits"),
    },
    "ops.strings.splitting": {"Tokens": _ResultType("compat_string_split", "indices values")},
    "ops.uniques": {
        "Unique": _ResultType("unique", "values inverse"),
        "UniqueWithCounts": _ResultType("unique_with_counts", "values inverse counts"),
    },
    # Graphs.
    "graph.graph": {"Graph": _restore_graph, "Fused": "opsrt:fuse"}
    | _map_to_package("opsrt", "fuse trace"),
    "graph.reverse": {"_gradient": _compute_gradient} | _map_to_package("opsrt", "grad vjp"),
    "graph.steps": {
        "Apply": _make_factory_class(_make_op_step),
        "Deferred": _make_factory_class(_make_deferred_step),
        "Layout": _make_record_class("container", "keys", "parts"),
        "Step": _make_record_class("function", "inputs", "outputs", "origin"),
        "Tape": SimpleNamespace,
    },
    # Imported nodes and tensor records.
    "importing": {},
    "importing.common": {"_checked": _run_check},
    "onnx.graphs": {
        "Context": _make_record_class("opsets", "functions", "document", "options", "depth"),
        "OnnxNode": _restore_onnx_node,
        **_map_to_package("opsrt.onnx", "from_node load_graph"),
    },
    "onnx.tensors": {
        "Onnx": _make_factory_class(partial(_get_format_methods, "onnx")),
        "_from_bytes": "opsrt.onnx.tensors:_decode_raw_data",
        "_from_file": _decode_external_data,
    },
    "tensors": {},
    "tensors.documents": {"Document": SimpleNamespace},
    "tensors.elements": {"Element": "opsrt.formats.tensors.elements:ElementType"},
    "tensors.records": {"TensorRecord": _TensorRecord},
    "tensors.storage": {"Span": "opsrt.formats.tensors.storage:ByteRange"},
    "tf.graphs": {
        "_assert": partial(_make_check, "Assert"),
        "_restore": lambda data: _restore_node("tensorflow node", node=data),
        **_map_to_package("opsrt.tf", "from_node load_graph"),
    },
    "tf.nodes": {},
    "tf.nodes.images": {"_check_scale": partial(_make_check, "ScaleAndTranslate")},
    "tf.tensors": {
        "TensorFlow": _make_factory_class(partial(_get_format_methods, "tf")),
        "_from_content": "opsrt.tf.tensors:_decode_tensor_content",
    },
    # Exceptions, and the public functions that moved.
    "core.calls": {
        "_DTypeBreachError": "opsrt.core.inference:_OutputDTypeError",
        "_ShapeBreachError": "opsrt.core.inference:_OutputShapeError",
    },
    "core.op": _map_to_package("opsrt", "op"),
    "core.strings": {"_MissingValueError": "opsrt.errors:MissingValueError"},
    "engine.accumulation": _map_to_package("opsrt", "accumulate_at"),
    "engine.buffers": _map_to_package("opsrt", "empty full"),
    "engine.indices": _map_to_package("opsrt", "check_indices"),
    "engine.loops": _map_to_package("opsrt", "loop"),
    "engine.moves": _map_to_package("opsrt", "copy_into take_into"),
    "engine.primitives": _map_to_package(
        "opsrt", "coordinates merge_channels sample split_channels stencil"
    ),
    "engine.resampling": {},
    "engine.resampling.front": _map_to_package("opsrt", "resample"),
    "engine.resampling.taps": {
        "Form": _make_record_class("length", "stack", "outputs", "width", "dtype", "span"),
        "Taps": _Taps,
    },
    "engine.settings": _map_to_package("opsrt", "config"),
    "engine.strings": _map_to_package("opsrt", "strings_from_buffer strings_to_buffer"),
    "engine.threads": _map_to_package("opsrt", "each"),
    "testing.runner": _map_to_package("opsrt.testing", "ContractError check"),
}


def _get_replacement(module: ModuleType, name: str) -> Any:
    """The ``__getattr__`` of each ``module`` in the table."""
    replacement = _REPLACEMENTS[module.__name__.removeprefix("opsrt.")].get(name)
    if replacement is None:
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    parent_name, _, child_name = module.__name__.rpartition(".")
    parent_globals = vars(sys.modules[parent_name])
    if "__file__" not in vars(module) and parent_globals.get(child_name) is module:
        del parent_globals[child_name]  # the module opsrt.ops.moments would hide an op of that name
    if isinstance(replacement, _ResultType):
        return op_pickling.get_result_type(replacement.op_name, replacement.fields)
    if isinstance(replacement, str):
        module_name, _, attribute = replacement.partition(":")
        return getattr(importlib.import_module(module_name), attribute)
    return replacement


def _add_replacements(module: ModuleType) -> ModuleType:
    vars(module)["__getattr__"] = partial(_get_replacement, module)
    if any(f"opsrt.{name}".startswith(f"{module.__name__}.") for name in _REPLACEMENTS):
        vars(module).setdefault("__path__", [])  # only a package can have submodules
    return module


class _Loader:
    """Creates a module with its replacements. ``source_loader``, if any, then executes it."""

    def __init__(self, source_loader: Any) -> None:
        self._source_loader = source_loader

    def create_module(self, spec: Any) -> ModuleType:
        module = _add_replacements(ModuleType(spec.name))
        if spec.submodule_search_locations:
            module.__path__ = spec.submodule_search_locations
        spec.loader = self._source_loader or self
        return module

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing: a module that no longer exists has no code."""


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("opsrt.") or name.removeprefix("opsrt.") not in _REPLACEMENTS:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # the latter is a directory without __init__.py
            spec = ModuleSpec(name, None)
        # importlib.reload, which passes a target, does not create the module again.
        spec.loader = spec.loader if target and spec.loader else _Loader(spec.loader)
        return spec  # type: ignore[no-any-return]


def install_import_hook() -> None:
    sys.meta_path.insert(0, _Finder)
    for name in _REPLACEMENTS:
        if module := sys.modules.get(f"opsrt.{name}"):
            _add_replacements(module)
