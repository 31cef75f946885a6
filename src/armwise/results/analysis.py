"""The result of `analyze`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from armwise.goals.better_than import BetterThan
from armwise.numerics.state import Floats, Ints
from armwise.results.comparisons import BREACHED, SHOWN, UNDECIDED, Lift, Rail, lift_table, rail_table
from armwise.results.health import FAILED, OK, Check
from armwise.results.pages.ranking import Ranking
from armwise.results.result import Block, Result, plain
from armwise.results.wording import counted, joined, label, listed, quoted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Measured(Ranking):
    """A ranking whose intervals follow from the design."""

    bounds: Floats

    def intervals(self, arms: Ints) -> Floats:
        return self.bounds[arms]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Result):
    """A `Result` for an export.

    Attributes:
        verdict: "ship", "drop" or "wait"; "inconclusive" for a finished test; "withheld" if a health check failed.
        ship: The arms that won and whose guardrails all hold, best first.
        control: The arm that lifts and guardrails are measured against, if there is one.
        metric: The reward's column.
        health: The checks, each with a `name`, a `state` ("ok", "warning" or "failed") and a `message`.
        more_samples: About how many more would give a verdict, if the averages and the split stayed as they are.
        more_days: The same in days, if the rows have times.
        next_split: Each arm's share of the next traffic.
        by: An `Analysis` for each segment. They share a δ of their own.
    """

    verdict: str
    ship: list[str]
    control: str | None
    metric: str
    health: tuple[Check, ...]
    more_samples: int | None
    more_days: int | None
    next_split: dict[str, float] | None
    by: dict[str, "Analysis"] = field(default_factory=dict)
    _lifts: list[Lift]
    _rails: list[Rail]
    _rates: frozenset[str]  # the columns of 0s and 1s

    def lifts(self) -> "pd.DataFrame":
        """A row for each arm but the control. The intervals of the differences hold at once with chance 1 − δ."""
        import pandas as pd

        return pd.DataFrame(self._lifts, columns=Lift._fields).set_index("arm")

    def guardrails(self) -> "pd.DataFrame":
        """A row for each guardrail and arm. Its state is "holds", "breached" or "undecided", which is not harmless."""
        import pandas as pd

        return pd.DataFrame(self._rails, columns=Rail._fields).set_index(["guardrail", "arm"])

    def to_dict(self) -> dict[str, Any]:
        rows: dict[str, Any] = {"health": self.health, "lifts": self._lifts, "guardrails": self._rails}
        records = {name: plain([row._asdict() for row in found]) for name, found in rows.items()}
        return super().to_dict() | records | {"by": {name: part.to_dict() for name, part in self.by.items()}}

    @property
    def recommendation(self) -> list[str]:
        """The verdict in a sentence, and then its reasons."""
        if self.verdict == "withheld":
            return ["No verdict: a health check failed."]
        if self.verdict == "ship":
            held = [f"{'Its' if len(self.ship) == 1 else 'Their'} guardrails all hold."] * bool(self._rails)
            return [f"Ship {listed(self.ship)}.", *held, *self._short_of_control(), *self._breaches()]
        winners = set(self._ranking.names[self._ranking.chosen]) if self.decided else set()
        broken = {rail.arm for rail in self._rails if rail.state == BREACHED}
        better = [lift.arm for lift in self._lifts if lift.state == "better" and lift.arm not in broken]
        if self.verdict == "drop":
            keep = "" if self.control is None else f", and keep {quoted(self.control)}"
            others = f"The control is also beaten by {listed(better)}. To judge that, ask which options beat it."
            goal, reasons = self._ranking.setup.goal, [others] * bool(better and winners & broken)
            if goal.single and goal.epsilon and winners - broken and self.control is not None:
                reasons = [f"No option beats the control by more than {goal.epsilon:g}."]
            return [f"Drop the change{keep}.", *self._breaches(), *reasons]
        unsure = [rail for rail in self._rails if rail.state == UNDECIDED and rail.arm in winners - broken]
        reason = "That does not show that the options are equal, or that a change is harmless."
        if unsure:
            reason = f"{quoted(unsure[0].arm)} wins, but is not shown to be harmless on {quoted(unsure[0].guardrail)}."
        elif self.decided:
            reason = f"{self._ranking.in_words()} is close to the best, but is not shown to beat the control."
        elif better:
            reason = f"The control is beaten by {listed(better)}, but the question is not settled."
        start = "Wait for more data." if self.verdict == "wait" else "The test was inconclusive."
        return [start, *self._breaches(), reason]

    def _breaches(self) -> list[str]:
        broken: dict[str, list[str]] = {}
        for rail in self._rails:
            if rail.state == BREACHED:
                broken.setdefault(rail.guardrail, []).append(rail.arm)
        return [f"The guardrail {quoted(name)} is broken by {listed(arms, 3)}." for name, arms in broken.items()]

    def _short_of_control(self) -> list[str]:
        """A question such as the top three, or a threshold, can be met by an arm that the control beats."""
        goal, ship = self._ranking.setup.goal, set(self.ship)
        if goal.single or (isinstance(goal, BetterThan) and goal.margin >= 0):
            return []
        worse, unsure = ([x.arm for x in self._lifts if x.arm in ship and x.state == s] for s in ("worse", UNDECIDED))
        said = [f"The control does better than {listed(worse)}."] * bool(worse)
        return said + [f"The control may do better than {listed(unsure)}."] * bool(unsure)

    @property
    def need(self) -> str:
        """While the verdict is to wait, for how long."""
        if not self._ranking.setup.question.of_means:
            return "To forecast how long, give each arm's rewards to armwise's plan."
        if self.more_samples is None:
            return "At these averages no likely amount of data would settle it: the result is too close to call."
        days = "" if self.more_days is None else f" ({counted(self.more_days, 'day')})"
        return f"As a rough guide, {self.more_samples:,} more results{days} would settle it if the averages hold."

    def _headline(self) -> str:
        return "\n".join([" ".join(self.recommendation), *[super()._headline()] * (self.verdict != "withheld")])

    def _blocks(self) -> list[Block]:
        blocks = [*super()._blocks(), *lift_table(self._lifts, self.control), *rail_table(self._rails)]
        if self.by:
            rows = [
                [
                    label(name),
                    f"{part.samples:,}",
                    part.verdict,
                    "-" if part.answer is None else part._ranking.in_words() or "none",
                ]
                for name, part in self.by.items()
            ]
            blocks.append([["segment", "samples", "verdict", "answer or best guess"], *rows])
            blocks += [f"In {quoted(name)}: {check.message}" for name, check in self._segment_faults()[:SHOWN]]
        return [
            *blocks,
            *self._outlook(),
            *(f"{check.state.capitalize()}: {check.message}" for check in self.health if check.state != OK),
        ]

    def _segment_faults(self) -> list[tuple[str, Check]]:
        found = ((name, check) for name, part in self.by.items() for check in part.health)
        return [(name, check) for name, check in found if check.state == FAILED and check not in self.health]

    def _outlook(self) -> list[str]:
        if self.verdict != "wait" or self.next_split is None:
            return []
        largest = sorted(self.next_split.items(), key=lambda item: -item[1])
        shares = joined([f"{quoted(arm)} {share:.1%}" for arm, share in largest], "arm", 4)
        advice = "If you change it, give each row's time from then on, and state no split."
        return [self.need, f"A good next split is {shares}. {advice}"]
