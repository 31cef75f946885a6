"""The routes of one experiment. Each is the method of `Experiment` with the same name."""

import functools
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request, Response

from armwise.errors import ArmwiseError
from armwise.experiment.decisions import Decision
from armwise.experiment.experiment import Experiment
from armwise.experiment.repeats import LONGEST_KEY
from armwise.server import bodies, limits, replies
from armwise.server.failures import reply
from armwise.server.json_route import JsonRoute
from armwise.server.registry import Registry

PREFIX = "/experiments/{name:path}"  # a name may hold slashes

# A JsonRoute reads these two from the request, so they are declared by hand.
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}, "example": "checkout"}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Names this request, so that a retry gets the same answer.",
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
}


def add_routes(app: FastAPI, registry: Registry) -> None:
    def post(verb: str, answer: type, *parameters: dict[str, Any]) -> Callable[[Callable[..., Any]], None]:
        return functools.partial(
            app.router.add_api_route,
            f"{PREFIX}/{verb}",
            methods=["POST"],
            response_model=answer,
            openapi_extra={"parameters": [_NAME, *parameters]},
            route_class_override=JsonRoute,
        )

    async def store(request: Request, call: Callable[[Experiment], None]) -> Response:
        await registry.write(request.path_params["name"], call)
        return reply({"stored": True})

    @post("ask", replies.Decision, _KEY)
    async def ask(request: Request, body: bodies.Ask) -> Response:
        """The arm to try next."""
        name, key = _name_and_key(request)
        decision = await registry.write(name, lambda it: it.ask(**dict(body), key=key).to_dict())
        return reply(decision)

    @post("tell", replies.Stored)
    async def tell(request: Request, body: bodies.Tell) -> Response:
        """Report a decision's reward. The same one again does nothing, and a different one is a conflict."""
        return await store(request, lambda it: it.tell(body.id, body.reward))

    @post("ask_many", replies.Decisions, _KEY)
    async def ask_many(request: Request, body: bodies.AskMany) -> Response:
        """`n` decisions, or one for each of a list of contexts. There are fewer if the examples run out."""
        name, key = _name_and_key(request)
        rows = await registry.write(name, lambda it: [*map(Decision.to_dict, it.ask_many(**dict(body), key=key))])
        return reply({"decisions": rows})

    @post("rank", replies.Slate, _KEY)
    async def rank(request: Request, body: bodies.Rank) -> Response:
        """A slate of `k` distinct arms, best first. Each decision is told on its own."""
        name, key = _name_and_key(request)
        slate = await registry.write(name, lambda it: it.rank(**dict(body), key=key))
        return reply({"decisions": [decision.to_dict() | {"position": decision.position} for decision in slate]})

    @post("tell_many", replies.Stored)
    async def tell_many(request: Request, body: bodies.TellMany) -> Response:
        """Report several rewards: all of them or, if any is refused, none."""
        return await store(request, lambda it: it.tell_many(body.ids, body.rewards))

    @post("cancel", replies.Stored)
    async def cancel(request: Request, body: bodies.Cancel) -> Response:
        """Withdraw a decision or split that was never used."""
        return await store(request, lambda it: it.cancel(body.id))

    @post("allocate", replies.Split, _KEY)
    async def allocate(request: Request, body: bodies.Allocate) -> Response:
        """Shares for a batch of traffic that is randomised elsewhere."""
        name, key = _name_and_key(request)
        split = await registry.write(name, lambda it: it.allocate(key=key))
        return reply({"id": split.id, "weights": [{"arm": arm, "weight": w} for arm, w in split.weights.items()]})

    @post("tell_totals", replies.Stored)
    async def tell_totals(request: Request, body: bodies.Totals) -> Response:
        """Report all of a split's traffic."""
        totals = {
            row.arm: (row.count, row.total, *([] if row.squares is None else [row.squares])) for row in body.totals
        }
        if len(totals) < len(body.totals):
            raise ArmwiseError("The totals list an arm twice. Give one entry for each arm.")
        return await store(request, lambda it: it.tell_totals(body.id, totals))

    @post("change_arms", replies.ArmsInPlay)
    async def change_arms(request: Request, body: bodies.ChangeArms) -> Response:
        """Add and retire arms. A decided question opens again."""
        return reply({"arms": await registry.write(request.path_params["name"], lambda it: _change(it, body))})

    @app.get(f"{PREFIX}/result", response_model=replies.Result, openapi_extra={"parameters": [_NAME]})
    async def result(request: Request) -> Response:
        """The verdict so far. The guarantee holds however often you look."""
        return reply(await registry.read(request.path_params["name"], _verdict))


def _name_and_key(request: Request) -> tuple[str, str | None]:
    return request.path_params["name"], request.headers.get("idempotency-key")


def _change(experiment: Experiment, body: bodies.ChangeArms) -> tuple[Any, ...]:
    experiment.change_arms()  # which refuses arms that are fixed. Those may have no hash
    before = set(experiment.arms)
    if (count := len((before - set(body.retire)) | set(body.add))) > max(limits.ARMS, len(before)):
        raise ArmwiseError(f"That makes {count:,} arms, past the limit of {limits.ARMS:,}. Retire some first.")
    experiment.change_arms(**dict(body))
    return experiment.arms


def _verdict(experiment: Experiment) -> dict[str, Any]:
    done = experiment.done  # read first, so that the result is no older
    return experiment.result().to_dict() | {"done": done}
