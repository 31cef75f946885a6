"""What every scene supplies. This one is plain: a decision is an arm and nothing more."""

from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from armwise.errors import ArmwiseError, require_room
from armwise.models.model import Model
from armwise.numerics.state import Floats

Terms = dict[str, Any]  # JSON


class Cue(NamedTuple):
    """A call to ask. `n` is None if the contexts are to say how many."""

    n: int | None
    context: Any = None
    arms: Any = None


class Staging(NamedTuple):
    """A cue that has been checked."""

    details: Floats  # a row for each decision, as wide as the scene is once it has the terms
    terms: Terms | None = None  # what the scene has yet to learn
    offer: Any = None  # for `Scene.prepare`, and not logged
    choices: int = 0  # how many rows it offers, if it brings its own


def require_batch(n: int | None, width: int) -> None:
    """Refuse more decisions than there is room to log, with so many numbers for each."""
    if n and n > 1:
        require_room("These decisions", (n, width), "Ask for fewer at a time.")


class Scene:
    """Subclasses never change: `after` gives a new one.

    A decision's **detail** is a row of floats that is logged with the ask, and its **items** are a row that is logged
    with the tell. NaN stands for whatever is absent, as in rows that date from a narrower scene. The knowledge part has
    arrays `detail` and `items` of these widths, where the engine puts the decision that is being made or heard.
    """

    plain: ClassVar[bool] = True
    listed: ClassVar[bool] = True  # decisions are among the experiment's arms; otherwise slot 0 stands in for them all
    named: ClassVar[bool] = True  # the arms are names, which may come and go
    fallible: ClassVar[bool] = False  # choosing runs code that may raise
    pooled: ClassVar[bool] = False  # the arms are slots for the candidates of a pool
    borrows: ClassVar[bool] = False  # it suits just the policies that suit its model in a plain scene
    rigid: ClassVar[str] = ""  # why the arms can be neither changed nor narrowed, if the usual reasons do not fit
    suits: ClassVar[tuple[str, ...]] = ()  # the policies that need no variant for it
    misfit: ClassVar[str] = ""  # why a policy with no variant for this scene does not suit, to follow its name

    @property
    def details(self) -> int:
        return 0

    @property
    def items(self) -> int:
        return 0

    @property
    def room(self) -> tuple[int, ...]:
        """The sizes that parts are built for. When they change, the state is carried into new parts."""
        return ()

    def for_arms(self, arms: int) -> "Scene":
        """The same once so many arms are in play, if there is room for them."""
        return self

    def auto(self, model: Model, windowed: bool) -> str | None:
        """The name of the default policy."""
        return None

    @property
    def auto_settings(self) -> dict[str, Any]:
        """The default policy's arguments."""
        return {}

    def record(self) -> dict[str, Any] | None:
        """JSON from which `catalog.restored` rebuilds the scene that an experiment began with, if it needs any."""
        return None

    def entries(self, arms: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        """The engine's arms, given the user's."""
        return arms

    def posterior(self, model: Model, arms: int, minimize: bool, half_life: float | None) -> Any:
        return model.posterior(arms, minimize, half_life)

    def require_features(self) -> None:
        """Refuse to describe θ while its length is unknown."""

    def read(self, cue: Cue, model: Model, asked: int) -> Staging:
        """Check a cue, changing nothing. `asked` decisions have been made."""
        for name in ("context", "arms"):
            if getattr(cue, name) is not None:
                raise ArmwiseError(
                    f"{model} would ignore {name}=. Leave it out, or pass goal=aw.Earn() with model=aw.Linear() or "
                    "aw.Logistic() to the experiment."
                )
        require_batch(cue.n, self.details + self.items)
        return Staging(np.full((cue.n or 0, self.details), np.nan))

    def stage_usual(self, context: Any, arms: Any, knowledge: Any, detail: Floats) -> bool:
        """A shortcut past `read` and `prepare` for one ask that teaches the scene nothing. If False, it did nothing."""
        if usual := context is None and arms is None:
            detail.fill(np.nan)
        return usual

    def after(self, terms: Terms) -> "Scene":
        """Terms that cannot be read, as in a damaged log, raise KeyError, TypeError or ValueError."""
        raise KeyError("a plain scene learns nothing")

    def brief(self, knowledge: Any) -> None:
        """Write into the knowledge what it needs of new terms."""

    def prepare(self, knowledge: Any, staging: Staging) -> None:
        """Write into the knowledge's scratch space what the next decisions need, beyond their details."""

    def outcome(self, model: Model, detail: Floats, reward: Any) -> tuple[float, Floats | float]:
        """If there are items: a decision's checked reward, and its row of items or one value to fill that."""
        raise NotImplementedError

    def feedback(self, model: Model, details: Floats, rewards: list[Any]) -> tuple[Floats, Floats]:
        """As `outcome`, for several decisions."""
        raise NotImplementedError

    def withdrawn(self, staging: Staging, slot: int, detail: Floats) -> Any:
        """An earlier decision's arm, if the cue offers rows and that one is not among them."""
        return None

    def sound(self, details: Floats) -> bool:
        """Whether compiled code, which checks no bounds, may read these stored details."""
        return True

    def arm(self, name: Any, detail: Floats) -> Any:
        """As `arms`, for one decision of `stage_usual`."""
        return name

    def arms(self, names: NDArray[Any], details: Floats) -> NDArray[Any]:
        """What users see as each decision's arm, in a flat array of objects."""
        return names

    def occasion(self, detail: Floats) -> Any:
        """As `occasions`, for one decision."""
        return None

    def occasions(self, details: Floats) -> NDArray[Any] | None:
        """Each decision's context, if armwise may have chosen it."""
        return None

    def columns(self, details: Floats, items: Floats) -> dict[str, Any]:
        """More columns for a history, under names that its own do not have."""
        return {}
