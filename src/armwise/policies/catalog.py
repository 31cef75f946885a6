"""Policies by name, and the one that "auto" stands for."""

from typing import Any

from armwise import policies
from armwise.board import Setup
from armwise.errors import ArmwiseError
from armwise.models.linear import Linear
from armwise.policies.earning.horizon_index import HorizonIndex
from armwise.policies.features import (
    contextual,  # noqa: F401 - they register variants
    optimising,  # noqa: F401 - they register variants
)
from armwise.policies.features.offering import offerer
from armwise.policies.own.policy import Own, Policy
from armwise.policies.policy import VARIANTS, Strategy
from armwise.policies.questions.design import designer
from armwise.policies.questions.sampling import compares_pairs, judges_arms
from armwise.policies.sparse import contexts as sparse_contexts  # noqa: F401 - they register variants
from armwise.policies.sparse import rows as sparse  # noqa: F401 - they register variants
from armwise.scenes.offers import Offers

POLICIES: dict[str, type[Strategy]] = {kind.name: kind for kind in (getattr(policies, name) for name in dir(policies))}
# Whatever can choose among fixed rows can choose among rows that change.
VARIANTS.update({(name, Offers): offerer for name in POLICIES})
VARIANTS["top-two", Linear] = designer


def resolve(policy: object, setup: Setup) -> Strategy:
    """The policy that a name or an object stands for, if it suits the experiment."""
    if isinstance(policy, str) and policy == "auto":
        return _auto(setup)
    strategy = POLICIES[policy]() if isinstance(policy, str) and policy in POLICIES else policy
    if isinstance(policy, type) and issubclass(policy, Policy | Strategy):
        raise ArmwiseError(f"{policy.__name__} is a class. Pass an object of it: {policy.__name__}().")
    strategy = Own(policy) if isinstance(policy, Policy) else strategy
    if not isinstance(strategy, Strategy):
        raise ArmwiseError(f"There is no policy {policy!r}. {_suitable(setup)}")
    if objection := strategy.refusal(setup):
        raise ArmwiseError(f"The policy {strategy.name!r} {objection}. {_suitable(setup)}")
    return strategy


def budgeted(policy: Any, budget: int | None) -> Any:
    """A policy that plans for a budget is told of this one. Anything else is returned as it came."""
    strategy = POLICIES[policy]() if isinstance(policy, str) and policy in POLICIES else policy
    return strategy.within(budget) if isinstance(strategy, Strategy) else policy


def _auto(setup: Setup) -> Strategy:
    """The best that has been measured, of those that suit."""
    if own := setup.scene.auto(setup.model, setup.window is not None):
        return POLICIES[own](**setup.scene.auto_settings)
    if setup.earns and setup.window is not None:
        return POLICIES["thompson"]()  # it randomises, so that its log can be backtested
    if setup.earns and setup.model.sparse:
        return HorizonIndex(weight=0.4)  # a reward also teaches about other rows, so exploring one is worth less
    alone = not setup.earns and judges_arms(setup) and not compares_pairs(setup)  # a settled arm needs no more
    for name in ("betting", "rounds", "racing" if alone else "top-two", "horizon-index", "ids"):
        if (strategy := POLICIES[name]()).refusal(setup) is None:
            return strategy
    raise ArmwiseError(
        f"No policy answers {type(setup.goal).__name__} on shared examples under {setup.model}. Leave examples out, "
        "or use Best, Top, BetterThan or Above with Bounded or Gaussian."
    )


def _suitable(setup: Setup) -> str:
    names = ["auto", *(name for name, kind in POLICIES.items() if kind().refusal(setup) is None)]
    return f"These suit this experiment: {', '.join(map(repr, names))}."
