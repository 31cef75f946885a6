"""What requests hold. Only types and sizes are checked here: the experiment checks the rest."""

import struct
from itertools import starmap
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from armwise.experiment.repeats import LONGEST_KEY
from armwise.models.positions import MOST_POSITIONS
from armwise.server import limits
from armwise.server.parts import ACTION_SETS, KINDS, frozen
from armwise.storage.directory import LONGEST_NAME


def _packed(rows: list[Any]) -> Any:
    """Equally long lists as a matrix, sooner than NumPy makes one. Any other rows are left for the experiment."""
    if not (rows and all(type(row) is list and len(row) == len(rows[0]) for row in rows)):
        return rows
    pack = struct.Struct(f"{len(rows[0])}d").pack
    return np.frombuffer(b"".join(starmap(pack, rows))).reshape(len(rows), len(rows[0]))


Whole = Annotated[int, Field(ge=0, lt=2**53)]  # JavaScript holds these exactly
Text = Annotated[str, Field(max_length=limits.ARM_LENGTH)]
Arm = Text | Annotated[int, Field(gt=-(2**53), lt=2**53)]
Arms = Annotated[list[Arm], Field(max_length=limits.ARMS, fail_fast=True)]
Scalar = Arm | Annotated[float, Field(gt=-(2**53), lt=2**53)]
Known = Annotated[
    Scalar | Annotated[list[Scalar], Field(fail_fast=True)],
    Field(description="An arm, as answers show it. A list stands for a tuple, such as the path to a tree's leaf."),
    AfterValidator(frozen),
]
KnownArms = Annotated[list[Known], Field(max_length=limits.ARMS, fail_fast=True)]
Reward = Annotated[
    float | bool | Text | list[float | bool | Text] | dict[Text, float | bool],
    Field(description="A number, or one for each item. Under Hypotheses, the outcome: a list stands for a tuple."),
]
Row = Annotated[list[float], Field(max_length=limits.FEATURES, fail_fast=True)]
Record = Annotated[dict[Text, float | bool], Field(max_length=limits.FEATURES)]
Rows = Annotated[list[Row | Record], Field(max_length=limits.ARMS, fail_fast=True)]
Offer = Annotated[Rows, AfterValidator(_packed)] | Annotated[dict[Text, Row | Record], Field(max_length=limits.ARMS)]
Value = float | bool | Text | None
Context = (
    Annotated[dict[Text, Value], Field(max_length=limits.FEATURES)]
    | Annotated[list[Value], Field(max_length=limits.FEATURES, fail_fast=True)]
)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Part(Body):
    kind: Text
    settings: dict[str, Any] = Field(default={}, description="The keyword arguments that it takes in Python.")


def _part(role: str) -> Any:
    return Field(None, description=f"A kind, alone or with settings. The kinds: {', '.join(KINDS[role])}.")


class Create(Body):
    name: str = Field(min_length=1, max_length=LONGEST_NAME, examples=["checkout"])
    arms: Arms | Rows | Part | None = Field(
        description=f"Names, rows of features, a {', '.join(ACTION_SETS)} or Pool, or null if each ask brings rows.",
        examples=[["a", "b", "c"]],
    )
    goal: Text | Part | None = _part("goal")
    model: Text | Part | None = _part("model")
    policy: Text | Part | None = _part("policy")
    reward_window: float | Text | None = Field(None, description='Seconds, or text such as "24h".')
    default_reward: float | None = None
    seed: Whole | None = None
    examples: Whole | None = Field(None, le=limits.EXAMPLES)
    exact: bool = False


class Occasion(Body):
    context: Context | Arm | None = Field(
        None, description="Under Linear or Logistic, what is known of this occasion. Under BestPerContext, its name."
    )
    arms: Offer | None = Field(None, description="Under those models, the rows of features to choose among this time.")
    eligible: KnownArms | None = Field(None, description="The only arms that may be chosen this time.")


class Ask(Occasion):
    unit: Annotated[str, Field(max_length=LONGEST_KEY)] | int | None = Field(
        None, description="Who it is for. A unit that returns gets the same decision."
    )


class Rank(Ask):
    k: int = Field(ge=1, le=MOST_POSITIONS, description="How many positions the slate has.")


class AskMany(Occasion):
    n: int | None = Field(None, ge=0, le=limits.BATCH, description="It may be left out with a list of contexts.")
    context: (
        Arm
        | Annotated[list[Arm], Field(max_length=limits.BATCH, fail_fast=True)]
        | Context
        | Annotated[list[Context], Field(max_length=limits.BATCH, fail_fast=True)]
        | None
    ) = None  # type: ignore[assignment]


class Tell(Body):
    id: Whole
    reward: Reward


class TellMany(Body):
    ids: list[Whole] = Field(max_length=limits.BATCH, fail_fast=True)
    rewards: list[Reward] = Field(max_length=limits.BATCH, fail_fast=True)


class Cancel(Body):
    id: Whole


class Allocate(Body):
    pass


class ArmTotal(Body):
    arm: Known
    count: Whole
    total: float
    squares: float | None = Field(None, description="The sum of squared rewards. Only Gaussian needs it.")


class Totals(Body):
    id: Whole
    totals: list[ArmTotal] = Field(max_length=limits.ARMS, fail_fast=True)


class ChangeArms(Body):
    add: KnownArms = []
    retire: KnownArms = []
