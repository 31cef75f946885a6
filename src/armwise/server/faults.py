"""Say what is wrong with a body in its own terms.

Where a field takes several forms, Pydantic reports a fault for each form, at a place that includes the form's name.
Only the fault of the form that came closest is of use.
"""

from collections import defaultdict
from typing import Any

from fastapi import Response
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json

from armwise.server.failures import failure

_READ, _SHOWN = 1000, 3  # faults of one body, and its fields

Place = tuple[str | int, ...]


def refusal(error: ValidationError, text: bytes, model: type[BaseModel]) -> Response:
    faults = error.errors(include_url=False, include_input=False)
    if faults[0]["type"] == "json_invalid":
        return failure(400, f"The body is not JSON: {faults[0]['ctx']['error']}.")
    body, fields = from_json(text), defaultdict[Place, list[tuple[Place, Any, ErrorDetails]]](list)
    for fault in faults[:_READ]:
        place, value = _find(fault, body)
        fields[place[:1]].append((place, value, fault))
    sentences = [_worded(found, model) for found in list(fields.values())[:_SHOWN]]
    return failure(422, " ".join([*sentences, "See /openapi.json."]))


def _find(fault: ErrorDetails, body: Any) -> tuple[Place, Any]:
    """The keys that lead to the fault, and the value there."""
    place, value = list[str | int](), body
    for step in fault["loc"]:
        if step in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
            place.append(step)
            value = value[step]
    return ((*place, fault["loc"][-1]), None) if fault["type"] == "missing" else (tuple(place), value)


def _closeness(found: tuple[Place, Any, ErrorDetails]) -> tuple[Any, ...]:
    """A form came closer if the value has its type, or if more was read before the fault."""
    place, _, fault = found
    return not fault["type"].endswith("_type"), len(place), [step for step in place if isinstance(step, int)]


def _worded(found: list[tuple[Place, Any, ErrorDetails]], model: type[BaseModel]) -> str:
    place, value, fault = max(found, key=_closeness)
    name = ".".join(f"{step!s:.80}" for step in place) or "The body"
    if fault["type"] == "missing":
        return f"{name} is missing."
    if fault["type"] == "extra_forbidden":
        known = f" It takes: {', '.join(model.model_fields) or 'none'}." if len(place) == 1 else ""
        return f"The body has no field {name}.{known}"
    shown = "" if isinstance(value, dict | list) else f" (it is {value!r:.80})"
    rivals = [other for at, _, other in found if at == place] if fault["type"].endswith("_type") else [fault]
    wanted = dict.fromkeys(rival["msg"].removeprefix("Input should be ") for rival in rivals)
    verb = "should be " if fault["msg"].startswith("Input should be ") else ""
    return f"{name}{shown}: {verb}{' or '.join(wanted)}."
