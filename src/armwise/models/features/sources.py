"""How `Offsets` reaches into each kind of regression."""

from typing import Any, NamedTuple, Protocol

from armwise.models.contexts import hierarchy
from armwise.models.contexts.belief import Contextual
from armwise.models.features.offered import Offered
from armwise.models.features.regression import Regression, refit
from armwise.models.features.rows import Rows
from armwise.numerics.factor import copy_into, dot
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats


class Source(Protocol):
    """The data is in blocks that share no coefficient: one, or one for each arm."""

    def heard(self, knowledge: Any, arm: int, out: Floats) -> None:
        """Write the x of the decision that has just been heard."""

    def fixed(self, knowledge: Any, arm: int, out: Floats) -> bool:
        """Write the x of an arm in a split, unless totals teach nothing."""

    def load(self, knowledge: Any, joint: Floats, effects: Floats) -> None:
        """Replace the data by the joint factors' under these effects, and join it to the prior afresh."""


@kernel
def _correct(root: Floats, effects: Floats, data: Floats) -> None:
    for i in range(len(data)):
        copy_into(root[i, : len(data)], data[i, : len(data)])
        data[i, len(data)] = root[i, len(root)] - dot(effects, root[i, len(root) - len(effects) :])


@kernel
def _load(regression: Regression, joint: Floats, effects: Floats) -> None:
    _correct(joint[0], effects, regression.data.root)
    refit(regression)


@part
class FixedRows(NamedTuple):
    unused: int = 0

    def heard(self, knowledge: Rows, arm: int, out: Floats) -> None:
        self.fixed(knowledge, arm, out)

    def fixed(self, knowledge: Rows, arm: int, out: Floats) -> bool:
        copy_into(knowledge.columns[:, arm], out[: len(knowledge.columns)])
        return True

    def load(self, knowledge: Rows, joint: Floats, effects: Floats) -> None:
        _load(knowledge.regression, joint, effects)


@part
class OfferedRows(NamedTuple):
    unused: int = 0

    def heard(self, knowledge: Offered, arm: int, out: Floats) -> None:
        copy_into(knowledge.detail[1 : len(knowledge.columns) + 1], out[: len(knowledge.columns)])

    def fixed(self, knowledge: Offered, arm: int, out: Floats) -> bool:
        copy_into(knowledge.fixed[:, arm], out[: len(knowledge.fixed)])
        return True

    def load(self, knowledge: Offered, joint: Floats, effects: Floats) -> None:
        _load(knowledge.regression, joint, effects)


@part
class ContextRows(NamedTuple):
    regression: hierarchy.Hierarchy

    def heard(self, knowledge: Contextual, arm: int, out: Floats) -> None:
        used = knowledge.encoder.tally.used
        copy_into(knowledge.encoder.x[:used], out[:used])

    def fixed(self, knowledge: Contextual, arm: int, out: Floats) -> bool:
        return False

    def load(self, knowledge: Contextual, joint: Floats, effects: Floats) -> None:
        for arm in range(len(joint)):
            _correct(joint[arm], effects, self.regression.data[arm, : self.regression.shape.columns])
        hierarchy.refit(self.regression)

    def inherit(self, joint: Floats, residual: Floats) -> None:
        """Copy the data that was adopted from fixed rows."""
        d, data, residual[0] = self.regression.shape.columns, self.regression.data, self.regression.fit.residual
        joint[:, :d, :d], joint[:, :d, -1] = data[:, :d, :d], data[:, :d, d]
