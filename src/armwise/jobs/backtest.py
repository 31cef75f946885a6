"""`backtest`: what another policy would have earned on a log.

The engine and its policies take a third of a short run to import, so they are loaded only for those who bring them.
"""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pandas as pd

from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, at_most, real_number, whole_number
from armwise.jobs.backtesting import caveats, targets
from armwise.jobs.backtesting.estimators import Scale
from armwise.jobs.backtesting.judging import judge
from armwise.jobs.backtesting.targets import Arms, Target
from armwise.models.gaussian import Gaussian
from armwise.models.model import Model
from armwise.results.backtest import Backtest
from armwise.results.wording import listed
from armwise.tables.decision_log import DecisionLog, read_log

if TYPE_CHECKING:
    from armwise.experiment.experiment import Experiment


def backtest(
    log: Any,
    policy: Any = None,
    *,
    context: Sequence[str] | None = None,
    arm: str | None = None,
    reward: str | None = None,
    probability: str | None = None,
    position: str | None = None,
    eligible: str | None = None,
    time: str | None = None,
    chance: str | None = None,
    choice: str | None = None,
    arms: Iterable[Hashable] | None = None,
    model: Model | None = None,
    default_reward: float | None = None,
    minimize: bool | None = None,
    delta: float = 0.05,
    seed: int = 0,
) -> Backtest:
    """Estimate what another policy would have earned on the traffic in a log, or say why the log cannot tell.

    Args:
        log: A file, a data frame or an `Experiment`. A row has an arm, the chance that it had, and its reward.
        policy: "uniform", an arm, a dict of shares, a function from a context to either, or an `Experiment` as it
            stands. Or a policy's name or object, which is replayed and learns as it goes.
        context: The columns that were known before each decision. armwise's own are found by default.
        arm, reward, probability, position, eligible: Columns, if their names are not the usual ones.
            `probability="uniform"` says that every arm had the same chance.
        time: The column that orders the rows, for a policy that learns.
        chance: In place of `policy`, a column with its chance of the logged arm.
        choice: In place of `policy`, a column with the arm that it would have chosen.
        arms: Every arm that there was, if the log may lack some.
        model: What rewards can be, such as `Bounded(0, 100)`. A policy that learns uses it too.
        default_reward: For rows that have none. Otherwise they are left out, and counted.
        minimize: Lower rewards are better. By default, an experiment's goal says.
        delta: The chance that an interval misses.
        seed: For the folds of the reward model, and for replay.
    """
    if sum(given is not None for given in (policy, chance, choice)) != 1:
        raise ArmwiseError('Say what to backtest, in one way: a policy such as "uniform", or chance=, or choice=.')
    delta, seed = real_number("delta", delta, least=1e-9, most=0.5), whole_number("seed", seed, least=0)
    if not (model is None or isinstance(model, Model)):
        raise ArmwiseError(f"model must be a model such as aw.Bounded(0, 100), not {model!r:.80}.")
    learns, standing = _learns(policy), None
    if time is not None and not learns:
        raise ArmwiseError("The order of the rows matters only to a policy that learns. Leave out time.")
    if _is_experiment(policy):
        from armwise.experiment.standing import Standing
        from armwise.jobs.backtesting.frozen import frozen

        standing = Standing(policy)
    source, everyone, rewards = log, None if arms is None else _names("arms", arms), model
    if _is_experiment(log):
        source, rewards = log.history(), model or log.model
        if source.empty:
            raise ArmwiseError(f"The experiment {log.name!r} has made no decisions, so there is nothing to backtest.")
        source["arm"] = source["arm"].map(str)
        everyone = everyone or [str(arm) for arm in log.arms]
    named = {"arm": arm, "reward": reward, "probability": probability, "position": position, "eligible": eligible}
    named |= {"time": time} if learns else {}
    named |= {role: column for role, column in (("chance", chance), ("choice", choice)) if column is not None}
    fields = {str(field): text for field, text in standing.fields.items()} if standing else {}
    limits = (0.0, 1.0) if rewards and rewards.binary else (rewards or Gaussian()).limits
    if default_reward is not None:
        default_reward = real_number("default_reward", default_reward, least=limits[0], most=limits[1])
    rows = read_log(
        source,
        {role: None if column is None else str(column) for role, column in named.items()},
        (list(fields) or None) if context is None else _names("context", context),
        limits=None if rewards is None else limits,
        default_reward=default_reward,
        texts=[field for field, text in fields.items() if text],
        arms=len(everyone) if everyone else None,
    )
    if model is not None and not model.coded:
        model.check_many(rows.reward)
    known = _arms(rows, everyone, policy, stated=arms is not None)
    if minimize is None:
        minimize = log.goal.minimize if _is_experiment(log) else bool(standing and standing.minimize)
    scale, bounded = _scale(rows, rewards, delta)
    rng = np.random.default_rng([seed, 1 << 20])  # apart from a stream with this seed that made the log
    if learns:
        from armwise.jobs.backtesting.learner import begin, default_model, judge_learner

        experiment = begin(rows, known, policy, model or default_model(rows, scale, bounded), minimize, seed)
        found = judge_learner(rows, known, experiment, scale, rng)
    else:
        target = frozen(rows, known, standing) if standing else _target(rows, known, policy, chance, choice)
        found = judge(rows, target, scale, bounded, rng)
    in_sample = bool(standing and standing.learned and (log is policy or standing.made(rows.opening)))
    notes = [caveats.OWN_LOG] * (in_sample and not found["withheld"]) + found.pop("notes") + caveats.about_rows(rows)
    if in_sample:  # the bets need a policy that was fixed before the rows
        found["guaranteed"] = None
    learned = bool(standing and standing.learned and not in_sample)
    return Backtest(
        **found,
        rows=len(rows),
        left_out=rows.left_out,
        in_sample=in_sample,
        minimize=bool(minimize),
        delta=delta,
        notes=tuple(notes),
        assumptions=caveats.assumptions(rows, scale, bounded, standing is not None, learned),
        _rates=bounded and rows.binary,
    )


def _is_experiment(given: Any) -> TypeGuard["Experiment"]:
    if isinstance(given, str | os.PathLike | pd.DataFrame | Mapping | None):
        return False
    from armwise.experiment.experiment import Experiment

    return isinstance(given, Experiment)


def _learns(policy: Any) -> bool:
    if isinstance(policy, Mapping | None) or (isinstance(policy, str) and policy == "uniform"):
        return False
    from armwise.policies.catalog import POLICIES
    from armwise.policies.own.policy import Policy
    from armwise.policies.policy import Strategy

    return policy in ("auto", *POLICIES) if isinstance(policy, str) else isinstance(policy, Strategy | Policy | type)


def _names(what: str, given: Any) -> list[str]:
    if not isinstance(given, Iterable):
        raise ArmwiseError(f"{what} must be a list of names, not {given!r:.80}.")
    return [given] if isinstance(given, str) else list(dict.fromkeys(map(str, at_most(what, given, MOST_ARMS))))


def _arms(log: DecisionLog, everyone: list[str] | None, policy: Any, stated: bool) -> Arms:
    arms = Arms(log)
    numbers = {arms.number(arm) for arm in everyone or ()}
    if stated and (strangers := [arm for number, arm in enumerate(log.arms) if number not in numbers]):
        raise ArmwiseError(f"{log.label} has {listed(strangers)}, which the list of arms lacks. List every arm.")
    if isinstance(policy, str) and policy in log.arms and _learns(policy):
        raise ArmwiseError(
            f"{policy!r} is both a policy and an arm of this log. For the arm, give the shares {{{policy!r}: 1}}; for "
            "the policy, its shares or its object from aw.policies."
        )
    return arms


def _target(log: DecisionLog, arms: Arms, policy: Any, chance: str | None, choice: str | None) -> Target:
    if chance is not None:
        return Target(f"the chances in column {listed([chance])}", arms.names, log.extras["chance"].to_numpy())
    if choice is not None:
        return targets.chosen(log, arms, choice)
    if isinstance(policy, str) and policy == "uniform":
        return targets.uniform(log, arms)
    if isinstance(policy, str) and policy not in arms.names and not arms.logged(policy):
        raise ArmwiseError(
            f'{policy!r:.80} is neither an arm of {log.label} ({listed(log.arms)}) nor a policy such as "uniform" '
            'or "thompson". If it is a column, give it as the chance or the choice.'
        )
    if callable(policy) and not isinstance(policy, Mapping | pd.Series):
        return targets.called(log, arms, policy)
    return targets.fixed(log, arms, policy)


def _scale(log: DecisionLog, model: Model | None, delta: float) -> tuple[Scale, bool]:
    """The rewards' range, and whether it is more than the range seen."""
    low, high = float(log.reward.min()), float(log.reward.max())
    if model is not None and model.bounded:
        return Scale(*model.limits, delta), True
    if log.binary or (model is None and low >= 0 and high <= 1):
        return Scale(0.0, 1.0, delta), model is None or model.binary
    return Scale(min(low, 0.0) if low == high else low, max(high, 0.0) if low == high else high, delta), False
