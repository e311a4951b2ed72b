"""What an op declares: its kernel, signature, calculators and rules. ``Op`` makes it callable."""

from collections.abc import Callable, Mapping
from functools import update_wrapper
from typing import Any, NoReturn

from opsrt.core.rules import Rule
from opsrt.core.slots import Arguments, Signature, Slot
from opsrt.errors import DeclarationError, format_suggestion, raise_with_context

BUILTIN_NAMESPACE = "opsrt"


def get_namespace(module_name: str | None) -> str:
    """Return the namespace of the ops that a module declares: its top-level package."""
    # A process that multiprocessing spawns imports the main script as __mp_main__.
    if module_name in (None, "__mp_main__"):
        return "__main__"
    return str(module_name).partition(".")[0]


class Declaration:
    """A kernel with the ``options`` of the ``opsrt.op`` decorator.

    Attributes:
        name: The op's name, without its namespace.
        namespace: The top-level package that declares the op.
        gradients: The gradient rule of each array input that has one.
        argument_strategy: The function attached with ``@op.strategy``, if any.
    """

    def __init__(self, kernel: Callable[..., Any], name: str, options: Mapping[str, Any]) -> None:
        update_wrapper(self, kernel)  # type: ignore[arg-type]
        self.kernel = kernel
        self.name = self.__name__ = name
        self.namespace = get_namespace(kernel.__module__)
        self.signature = Signature(kernel)
        self.jit: bool = options["jit"]
        self.view: bool = options["view"]
        self.reads_only_specs: bool = options["reads_only_specs"]
        self.inplace: bool = options["inplace"]
        self.aliases: tuple[str, ...] = options["aliases"]
        if self.jit and (self.view or self.signature.takes_out):
            raise DeclarationError("a jit=True kernel returns new arrays and takes no 'out'")
        slot_names = self.signature.slots
        if not self.jit and None in (options["shape"], options["dtype"]):
            raise DeclarationError("an op needs shape= and dtype=, unless jit=True derives them")
        self.shape_rule, self.dtype_rule = (
            None if options[role] is None else Rule(options[role], slot_names, f"{role} calculator")
            for role in ("shape", "dtype")
        )
        self.check_rule, self.batch_rule, self.border_rule = (
            options[role] and Rule(options[role], slot_names, f"{role} rule")
            for role in ("check", "batch", "border")
        )
        self.gradients: dict[str, Rule] = {}
        self.argument_strategy: Callable[..., Mapping[str, Any]] | None = None

    @property
    def is_builtin(self) -> bool:
        return self.namespace == BUILTIN_NAMESPACE

    @property
    def qualified_name(self) -> str:
        """The name that no other op shares: ``"package.name"``, or a built-in's bare name."""
        return self.name if self.is_builtin else f"{self.namespace}.{self.name}"

    @property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(self.signature.slots.values())

    def get_input_slots(self, arguments: Arguments) -> list[Slot]:
        """Return the slot of each array input of a call. A variadic slot is repeated."""
        return [self.signature.slots[name] for name in arguments.get_input_names()]

    def raise_with_op_name(self, error: Exception) -> NoReturn:
        """Raise ``error``, with this op's name before its message if it reports a bad call."""
        raise_with_context(error, self.name)

    def gradient[F: Callable[..., Any]](self, name: str) -> Callable[[F], F]:
        """Attach the rule for the gradient with respect to the input ``name``."""
        input_names = [slot.name for slot in self.slots if slot.dtypes]
        if not isinstance(name, str) or name not in input_names:
            raise DeclarationError(
                f"{self.name}: a gradient needs the name of an array input, "
                f"one of {input_names}, got {name!r}{format_suggestion(name, input_names)}"
            )

        def attach_rule(rule: F) -> F:
            allowed_names = ["grad", "out", *self.signature.slots]
            self.gradients[name] = Rule(rule, allowed_names, f"gradient rule of {self.name}")
            return rule

        return attach_rule

    def strategy[F: Callable[..., Any]](self, function: F) -> F:
        """Attach the function that draws interdependent arguments for ``opsrt.testing.check``."""
        self.argument_strategy = function
        return function
