"""Options that several commands share, and the objects that they stand for."""

import inspect
import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from armwise.errors import ArmwiseError

if TYPE_CHECKING:
    from armwise.models.model import Model

# Messages from the library name its own arguments. These are the options that stand for them.
SPELLINGS = {
    "aw.problems.mdp(rewards, transitions)": "--means X,Y,... --transitions FILE",
    "Bounded(low, high)": "--low X --high X",
    "Gaussian()": "--model gaussian",
    "Real(moment_bound=...)": "--model real:BOUND",
    "context=[]": '--context ""',
    "budget=": "--budget N",
    "tell_totals": "armwise totals",
    "reward_window": "--reward-window",
    "default_reward": "--default-reward",
    "max_cost": "--max-cost",
    "score failures as worst": "--on-failure worst",
}

Delta = Annotated[
    float | None, typer.Option(metavar="P", help="The largest chance of a wrong answer.  [default: 0.05]")
]
Epsilon = Annotated[float | None, typer.Option(metavar="X", help="Accept an answer that is wrong by at most this.")]
Minimize = Annotated[bool, typer.Option("--minimize", help="Lower scores are better.")]
ModelName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="What scores can be: bounded (the default), bernoulli (0 or 1), gaussian (any number), "
        "poisson (counts) or exponential (waiting times). With features or contexts: linear or, to earn, logistic. "
        "To earn when few features matter: sparse-linear[:SPARSITY][:SAMPLER], as in sparse-linear:5. "
        "For best-quantile, real (its default); for best-cvar, real:BOUND[,ORDER[,CENTRE]] bounds a moment.",
    ),
]
Low = Annotated[float | None, typer.Option(metavar="X", help="The lowest possible bounded score.  [default: 0]")]
High = Annotated[float | None, typer.Option(metavar="X", help="The highest possible bounded score.  [default: 1]")]
NoiseSd = Annotated[
    float | None, typer.Option(metavar="X", help="The standard deviation of a gaussian score, if it is known.")
]
Prior = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="The prior of an arm's mean: Beta(A, B) for bernoulli and bounded, Normal(mean, sd) for gaussian, "
        "Gamma(shape, rate) for poisson, and that of 1 / mean for exponential.",
    ),
]
Policy = Annotated[str, typer.Option(metavar="NAME", help="How the next arm is chosen: a name, or JSON with settings.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Make the random choices repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def make_model(name: str | None, goal: Any = None, **settings: object) -> "Model":
    """Build the model called `name` from the settings that were given, refusing any that it does not take."""
    from armwise.models import catalog, linear, real
    from armwise.models.sparse.model import SparseLinear

    if name is None and not given(**settings) and hasattr(goal, "default_model"):
        return cast("Model", goal.default_model())
    name = "bounded" if name is None else name
    if name.lower().startswith("real:"):
        refuse_unused("with --model real", **settings)
        if len(moment := number_list("model real:", name[5:]) or []) > 3:
            raise ArmwiseError(f"--model {name} has too many numbers. Give real:BOUND[,ORDER[,CENTRE]].")
        return real.Real(*moment)
    models = catalog.MODELS | {"real": real.Real, "linear": linear.Linear, "logistic": linear.Logistic}
    models["sparse-linear"] = SparseLinear
    if name.lower().startswith("sparse-linear:"):
        name, settings = "sparse-linear", settings | _sparse_settings(name)
    if name.lower() not in models:
        raise ArmwiseError(f"There is no model called {name!r}. Give --model one of: {', '.join(models)}.")
    model = models[name.lower()]
    for setting in given(**settings):
        if setting not in inspect.signature(model).parameters:
            takers = [other for other, kind in models.items() if setting in inspect.signature(kind).parameters]
            raise ArmwiseError(
                f"{flag(setting)} has no effect with --model {name}. Remove it, or use --model {' or '.join(takers)}."
            )
    return model(**given(**settings))


def _sparse_settings(name: str) -> dict[str, object]:
    settings: dict[str, object] = {}
    for word in (words := name.lower().split(":")[1:]):
        with suppress(ValueError):
            settings |= {"sampler": word} if word in ("gibbs", "langevin") else {"sparsity": float(word)}
    if len(settings) < len(words):
        raise ArmwiseError(f"--model {name} cannot be read. Give sparse-linear[:SPARSITY][:gibbs or :langevin].")
    return settings


def make_policy(text: str) -> Any:
    """A name stays as it is. Settings are written as the service takes them."""
    if not text.lstrip().startswith("{"):
        return text
    from armwise.server.parts import build

    part = from_json("--policy", text)
    kind, settings = part.pop("kind", None), part.pop("settings", {})
    if part or not isinstance(kind, str) or not isinstance(settings, dict):
        raise ArmwiseError(f'--policy must be a name or {{"kind": NAME, "settings": {{...}}}}, not {text!r:.80}.')
    return build("policy", kind, settings)


def number_list(name: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise ArmwiseError(f"{flag(name)} must be numbers with commas between, such as 1,0.5, not {text!r}.") from None


def from_json(what: str, text: str | bytes | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ArmwiseError(f"{what} must be JSON, with text in double quotes: {error}.") from None


def given(**options: object) -> dict[str, Any]:
    """The options that the user gave. One that was left out is None, or False if it is a switch."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def refuse_unused(when: str, **options: object) -> None:
    """Refuse those of `options` that the user gave, since they would be ignored `when` (as in "without --run")."""
    if unused := [flag(name) for name in given(**options)]:
        verb, them = ("has", "it") if len(unused) == 1 else ("have", "them")
        raise ArmwiseError(f"{' and '.join(unused)} {verb} no effect {when}. Remove {them}.")


def as_options(text: str) -> str:
    """Write `split="even"`, `time=` and `final=True` as the options that they are. Quoted text is the user's."""
    names = "arm|reward|count|variance|squares|unit|time|probability|control|split|final|missing|repeats|epsilon"
    names += "|position|eligible"
    argument = rf"""({names})=(?:True|"(\w+)"|(0)|(?=[\s.,)]))(?![/\\\w])"""
    pattern = rf"""(?s)(?<![^\s(])(?:'.*'(?!\w)|"(?:\\.|[^"\\])*"|{argument})"""

    def spelled(found: re.Match[str]) -> str:
        return " ".join(filter(None, [flag(found[1]), found[2], found[3]])) if found[1] else found[0]

    return re.sub(pattern, spelled, text)


def with_spellings(message: str) -> str:
    """Follow a message with the options for the Python names in it."""
    message = as_options(message)
    found = [f'"{words}" is {option}' for words, option in SPELLINGS.items() if words in message]
    return f"{message} On the command line, {' and '.join(found)}." if found else message


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
