"""Functions attached to an op. Each receives only the kernel parameters that it names."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from opsrt.errors import DeclarationError, format_suggestion

_KEYWORD_KINDS = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return a signature whose annotations may refer to names that only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


class Rule:
    """A calculator, check or gradient function, whose parameters must be in ``allowed_names``.

    Attributes:
        role: What error messages call the function.
        parameter_names: The arguments that the function takes by name.
        takes_all_inputs: The function has ``*args``, which receives every array input.
    """

    def __init__(
        self, function: Callable[..., Any], allowed_names: Collection[str], role: str
    ) -> None:
        if not callable(function):
            raise DeclarationError(f"the {role} needs to be a function, got {function!r}")
        self.function, self.role = function, role
        self.parameter_names: list[str] = []
        self.takes_all_inputs = False
        for name, parameter in get_signature(function).parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                self.takes_all_inputs = True
            elif name in allowed_names and parameter.kind in _KEYWORD_KINDS:
                self.parameter_names.append(name)
            elif parameter.default is parameter.empty:
                raise DeclarationError(
                    f"the {role} takes {parameter}, but can name only {', '.join(allowed_names)}"
                    + format_suggestion(name, allowed_names)
                )

    def __call__(self, arguments: Mapping[str, Any], inputs: Sequence[Any] = ()) -> Any:
        kwargs = {name: arguments[name] for name in self.parameter_names}
        if self.takes_all_inputs:
            return self.function(*inputs, **kwargs)
        return self.function(**kwargs)
