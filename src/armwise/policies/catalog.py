"""Policies by name, and the one that "auto" stands for."""

from armwise import policies
from armwise.board import Setup
from armwise.errors import ArmwiseError
from armwise.policies.policy import Strategy

POLICIES: dict[str, type[Strategy]] = {
    kind.name: kind for kind in (getattr(policies, name) for name in policies.__all__)
}


def resolve(policy: object, setup: Setup) -> Strategy:
    """The policy that a name or an object stands for, if it suits the experiment."""
    if isinstance(policy, str) and policy == "auto":
        return policies.Betting() if setup.model.bounded and setup.examples is None else policies.Rounds()
    strategy = POLICIES[policy]() if isinstance(policy, str) and policy in POLICIES else policy
    if not isinstance(strategy, Strategy):
        raise ArmwiseError(f"There is no policy {policy!r}. {_suitable(setup)}")
    if objection := strategy.objection(setup):
        raise ArmwiseError(f"The policy {strategy.name!r} {objection}. {_suitable(setup)}")
    return strategy


def _suitable(setup: Setup) -> str:
    names = ["auto", *(name for name, kind in POLICIES.items() if kind().objection(setup) is None)]
    return f"These suit this experiment: {', '.join(map(repr, names))}."
