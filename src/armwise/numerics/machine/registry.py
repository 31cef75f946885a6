"""Tell Numba of the kernels and parts, once it has something to compile. Code from the cache needs none of this."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import event
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, register_jitable

from armwise.numerics import parts
from armwise.numerics.machine.inner import InnerCompiler

_templates: dict[Callable[..., Any], type] = {}


class _Registrar(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        """Numba holds its compiler's lock here."""
        for register in _drained(parts.extensions):
            register()
        for method in _drained(parts.methods):
            if method not in _templates:
                _templates[parts.inlined(method)] = _template(method)
        for function, options in _drained(parts.kernels):
            register_jitable(**options, pipeline_class=InnerCompiler)(function)

    def on_end(self, _: Any) -> None:
        pass


def _drained(queue: deque[Any]) -> Iterator[Any]:
    """An item leaves only once it is dealt with, so Ctrl-C loses none."""
    while queue:
        yield queue[0]
        queue.popleft()


def _template(method: Callable[..., Any]) -> type:
    """Type and lower `self.method(...)` as `method(self, ...)`."""

    class Bound(AbstractTemplate):  # type: ignore[misc]
        key = (types.BaseNamedTuple, method.__module__, method.__qualname__, id(method))

        def generic(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            function = self.context.resolve_value_type(method)
            return self.context.resolve_function_type(function, (self.this, *args), kwargs).as_method()

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        call = context.get_function(function, function.get_call_type(context.typing_context, signature.args, {}))
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, values)

    lower_builtin(Bound.key, types.VarArg(types.Any))(lower)
    return Bound


class _Methods(AttributeTemplate):  # type: ignore[misc]
    key = types.BaseNamedTuple

    def generic_resolve(self, kind: Any, name: str) -> Any:
        member = getattr(kind.instance_class, name, None)
        return (
            types.BoundFunction(_templates[member], kind)
            if inspect.isfunction(member) and member in _templates
            else None
        )


infer_getattr(_Methods)
event.register("numba:compile", _Registrar())
