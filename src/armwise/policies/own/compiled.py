"""A user's policy as machine code.

Its numbers and arrays are laid out as one record, which its methods get as `self`. They check their indices.
"""

import functools
import inspect
import itertools
import numbers
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import ir
from numba.extending import intrinsic, models, overload_method, register_model

from armwise.board import Setup, new_board
from armwise.errors import ArmwiseError
from armwise.numerics.parts import OPTIONS, part
from armwise.numerics.state import Floats, Words, copy_words
from armwise.policies.own.turn import Turn, new_turn

_serial = itertools.count()


class _Marker(NamedTuple):
    unused: int


@part
class CompiledGuest(NamedTuple):
    marker: Any  # its class stands for the user's, and keeps the code out of the disk cache
    state: Words
    saved: Words
    scratch: Words

    def begin(self, arms: int) -> None:
        pass

    def choose(self, turn: Turn, rng: np.random.Generator) -> int:
        return int(np.int64(_as_self(self.marker, self.state).choose(turn, rng)))

    def learn(self, arm: int, score: float) -> None:
        _as_self(self.marker, self.state).learn(arm, score)

    def save(self) -> None:
        copy_words(self.state, self.saved)

    def changed(self) -> bool:
        changed = False
        for k in range(len(self.state)):
            changed |= self.state[k] != self.saved[k]
        return changed

    def rehearse(self, turn: Turn, rng: np.random.Generator) -> int:
        copy_words(self.saved, self.scratch)
        return int(np.int64(_as_self(self.marker, self.scratch).choose(turn, rng)))

    def chances(self, turn: Turn, out: Floats) -> None:
        copy_words(self.saved, self.scratch)
        _as_self(self.marker, self.scratch).chances(turn, out)


def compiled_guest(policy: Any, setup: Setup) -> CompiledGuest:
    """Compile a policy that has been started, or say why it cannot be."""
    fields = _fields(policy)
    layout = np.dtype([(name, value.dtype, value.shape) for name, value in fields.items()], align=True)
    state = np.zeros(layout.itemsize // 8 + 1, np.uint64)
    for name, value in fields.items():
        np.frombuffer(state, layout, 1)[name] = value
    marker = _marker(policy.__class__, layout)
    _check(marker, type(policy).__name__, setup)
    return CompiledGuest(marker(0), state, state.copy(), state.copy())


def _fields(policy: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in dir(policy):
        value = inspect.getattr_static(policy, name)
        value = getattr(policy, name, None) if inspect.ismemberdescriptor(value) else value
        numeric = isinstance(value, numbers.Number | np.ndarray | np.generic) and not name.startswith("__")
        if numeric and np.asarray(value).dtype.kind in "biuf" and np.asarray(value).size:
            fields[name] = np.asarray(value)
    return fields


@functools.cache
def _marker(policy: type, layout: np.dtype[Any]) -> Any:
    """Teach Numba a kind of record that has the methods of the user's class."""
    record, name = numba.from_dtype(layout), f"Own{next(_serial)}"
    kind = type(name, (types.Record,), {})
    register_model(kind)(models.RecordModel)
    marker: Any = type(name, (_Marker,), {})
    marker.__module__, marker.methods = "users", {}
    marker.record = kind([(key, field._asdict()) for key, field in record.fields.items()], record.size, True)
    for method in dir(policy):
        if inspect.isfunction(function := inspect.getattr_static(policy, method)) and not method.startswith("__"):
            marker.methods[method] = numba.njit(boundscheck=True, **OPTIONS)(function)
            _attach(kind, method, marker.methods[method])
    return marker


def _attach(kind: type, name: str, dispatcher: Any) -> None:
    def method(self: Any, *arguments: Any) -> Any:
        return lambda self, *arguments: dispatcher(self, *arguments)

    overload_method(kind, name, jit_options=OPTIONS, strict=False)(method)


def _check(marker: Any, name: str, setup: Setup) -> None:
    turn = numba.typeof(new_turn(setup.model.posterior(2), new_board(2), 1.0))
    signatures = {
        "choose": (marker.record, turn, numba.typeof(np.random.default_rng(0))),
        "learn": (marker.record, types.int64, types.float64),
        "chances": (marker.record, turn, types.float64[::1]),
    }
    for method, signature in signatures.items():
        try:
            marker.methods[method].compile(signature)
        except Exception as error:  # Numba has no one class for code that it cannot compile
            raise ArmwiseError(
                f"{name}.{method} cannot be compiled. Set compiled = False, or keep to what Numba compiles, make no "
                f"array or list outside start, and use only attributes that hold numbers or NumPy arrays "
                f"({', '.join(marker.record.fields)}). Numba says:\n{error}"
            ) from None
    returned = marker.methods["choose"].overloads[signatures["choose"]].signature.return_type
    if not isinstance(returned, types.Integer):
        raise ArmwiseError(f"{name}.choose returns {returned}. Return an arm's number on every path.")
    for method in marker.methods.values():
        for result in method.overloads.values():
            _refuse_rounding(result.type_annotation, marker.record, name)


def _refuse_rounding(code: Any, record: Any, name: str) -> None:
    """Python would turn a whole number into a float, where machine code silently drops the fraction."""
    for store in (store for block in code.blocks.values() for store in block.find_insts(ir.SetAttr)):
        if isinstance(code.typemap[store.value.name], types.Float) and isinstance(
            record.typeof(store.attr), types.Integer | types.Boolean
        ):
            raise ArmwiseError(f"{name}.{store.attr} starts as a whole number but is set to a float. Start it as 0.0.")


def _view(typing: Any, marker: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(words)(context, builder, values[1]).data
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return marker.instance_class.record(marker, words), generate


_as_self = intrinsic(_view)
