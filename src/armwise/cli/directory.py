"""`armwise create` and `armwise list`: the experiments in a database."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from armwise.cli import options, stored
from armwise.cli.features import Features, read_features
from armwise.cli.find import read_entries
from armwise.cli.goal import GoalName, Settings, make_goal
from armwise.cli.options import given, refuse_unused
from armwise.errors import ArmwiseError

if TYPE_CHECKING:
    from armwise.storage.directory import Entry


def create(
    arms: Annotated[list[str] | None, Argument(metavar="ARM", help="The options to choose among.")] = None,
    storage: stored.Storage = None,
    name: stored.Name = "default",
    arms_file: Annotated[str | None, Option(metavar="FILE", help="The arms: one on each line, or a table.")] = None,
    features: Features = None,
    goal: GoalName = None,
    goal_settings: Settings = None,
    delta: options.Delta = None,
    epsilon: options.Epsilon = None,
    min_duration: Annotated[str | None, Option(metavar="TIME", help="Rule nothing out before, say, 7d.")] = None,
    horizon: Annotated[int | None, Option(metavar="N", help="To earn: how many decisions there will be.")] = None,
    half_life: Annotated[float | None, Option(metavar="N", help="To earn: rewards until a weight halves.")] = None,
    min_share: Annotated[float | None, Option(metavar="P", help="To earn: each arm's least share.")] = None,
    minimize: options.Minimize = False,
    model: options.ModelName = None,
    low: options.Low = None,
    high: options.High = None,
    noise_sd: options.NoiseSd = None,
    policy: options.Policy = "auto",
    reward_window: Annotated[
        str | None, Option(metavar="TIME", help="How long to wait for a reward, as in 24h.")
    ] = None,
    default_reward: Annotated[float | None, Option(metavar="X", help="The reward when that ends (0).")] = None,
    seed: options.Seed = None,
    as_json: options.AsJson = False,
) -> None:
    """Create a stored experiment. Creating the same one again changes nothing."""
    place = stored.located(storage)
    if arms:
        refuse_unused("when arms are on the command line", arms_file=arms_file, features=features)
    if features is not None:
        refuse_unused("with --features", arms_file=arms_file)
    settings = given(delta=delta, epsilon=epsilon, min_duration=min_duration, minimize=minimize)
    settings |= given(horizon=horizon, half_life=half_life, min_share=min_share)
    aim = make_goal(goal, goal_settings, **settings)
    own = list(getattr(aim, "arms", ()))
    law = options.make_model(model, aim, low=low, high=high, noise_sd=noise_sd)
    names = read_features(features, law.sparse) if features else arms or read_entries(arms_file, "arm") or own
    if not len(names):
        raise ArmwiseError("There are no arms. Name them on the command line, or give --arms-file FILE.")
    import armwise as aw
    from armwise.experiment.opening import briefly

    with (
        briefly(),
        aw.Experiment(
            aw.Pool(names) if hasattr(aim, "fraction") else names,
            goal=aim,
            model=law,
            policy=options.make_policy(policy),
            reward_window=reward_window,
            default_reward=default_reward,
            storage=place,
            name=name,
            seed=seed,
        ) as experiment,
    ):
        record = {"name": name, "arms": experiment.arms, "policy": experiment.policy.name}
    stored.answer(as_json, record, f"{name!r} is ready, with {len(experiment.arms) or len(names):,} arms.")


def list_experiments(storage: stored.Storage = None, as_json: options.AsJson = False) -> None:
    """List the stored experiments."""
    place = stored.located(storage)
    from armwise.storage.database import Database
    from armwise.storage.directory import entries

    records = [_listed(entry) for entry in entries(Database(place, create=False))]
    heading = [list(records[0])] if records else []
    rows = heading + [list(map(stored.one_line, record.values())) for record in records]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    stored.answer(as_json, records, "\n".join(lines) or "There are no experiments.")


def _listed(entry: "Entry") -> dict[str, Any]:
    parts = {role: entry.definition[role] for role in ("goal", "model", "policy")}
    kinds = {role: part.get("name", part["kind"]) for role, part in parts.items()}  # a user's own part has a name
    created = datetime.fromtimestamp(entry.created, UTC).isoformat(timespec="seconds")
    return {"name": entry.name, **kinds, "asked": entry.asked, "told": entry.heard, "created": created}
