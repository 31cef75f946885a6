"""Boxes as compiled code sees them."""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.registry import cpu_target
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    typeof_impl,
    unbox,
)

from armwise.numerics.boxes import Box, Layout, opened
from armwise.numerics.state import Words


class BoxType(types.Type):  # type: ignore[misc]
    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(f"Box({contents})")


def store(parts: Any, memory: Words) -> None:
    _write(parts, memory.ctypes.data)


@functools.cache
def layout_of(kind: Any, compiled_store: Callable[[Any, Words], None]) -> Layout:
    context = cpu_target.target_context
    context.refresh()
    return Layout(BoxType(kind), int(context.get_abi_sizeof(context.get_value_type(kind))) // 8 + 1, compiled_store)


def _writer(typing: Any, parts: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))

    return types.none(parts, address), generate


def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(builder.bitcast(values[0], context.get_value_type(signature.return_type).as_pointer()))


_write = intrinsic(_writer)
register_model(BoxType)(models.OpaqueModel)
typeof_impl.register(Box)(lambda box, context: box.layout.kind)
unbox(BoxType)(lambda kind, box, c: NativeValue(c.pyapi.long_as_voidptr(box)))
type_callable(opened)(lambda context: lambda box: box.contents)
lower_builtin(opened, BoxType)(_read)
