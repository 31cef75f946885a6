"""The user's scoring function: what it is given, what it gives back, and how its faults are worded."""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

from armwise.errors import ArmwiseError, real_number
from armwise.experiment.decisions import Decision
from armwise.jobs.finding.examples import Examples
from armwise.results.result import Result
from armwise.results.wording import Labels

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


class EvaluationError(ArmwiseError):
    """An evaluation kept failing, or gave an unusable value. `result` holds everything learned before the stop."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


class Scorer:
    """A scoring function, with the objects and examples that decisions stand for."""

    def __init__(
        self,
        score: Callable[..., Any],
        objects: Mapping[Any, Any] | None,
        examples: Examples | None,
        contexts: bool = False,
    ) -> None:
        _check_signature(
            score, ("arm", "context") if contexts else ("arm",) if examples is None else ("arm", "example")
        )
        self.function = score
        self._objects = objects
        self._examples = examples

    def arguments(self, decision: Decision) -> tuple[Any, ...]:
        arm = decision.arm if self._objects is None else self._objects[decision.arm]
        if self._examples is None or decision.example is None:
            return (arm,) if decision.context is None else (arm, decision.context)
        return arm, self._examples.at(decision.example)

    def describe(self, decision: Decision, labels: Labels) -> str:
        """Name an evaluation in a message. An example that is not a short scalar is known by its position alone."""
        arm = labels.quoted(decision.arm) if labels.numbered(decision.arm) else f"arm {_brief.repr(decision.arm)}"
        if decision.example is None:
            return arm if decision.context is None else f"{arm} in {_brief.repr(decision.context)}"
        try:
            example = self.arguments(decision)[1]
        except Exception:  # reading the example may be the very thing that failed
            example = None
        shown = f" ({_brief.repr(example)})" if isinstance(example, str | int) and example != decision.example else ""
        return f"{arm} on example {decision.example}{shown}"


def split_cost(value: object) -> tuple[object, float]:
    """Take apart the (reward, cost) that a scorer returns under `max_cost`."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ArmwiseError("With max_cost, score must return a pair: (reward, cost).")
    return value[0], real_number("The cost", value[1], least=0)


def describe_value(value: object) -> str:
    text = _brief.repr(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def _check_signature(score: Callable[..., Any], names: tuple[str, ...]) -> None:
    call = f"score({', '.join(names)})"
    if not callable(score):
        raise ArmwiseError(f"score must be a function that can be called as {call}, not {describe_value(score)}.")
    try:
        inspect.signature(score, follow_wrapped=False).bind(*names)
    except ValueError:  # some built-in functions publish no signature
        return
    except TypeError as error:
        raise ArmwiseError(
            f"score cannot be called as {call}: {error}. It takes an example exactly when examples= is given, and "
            "a context under BestPerContext."
        ) from None
