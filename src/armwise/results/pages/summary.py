"""A report's verdict, in words for someone who did not run the experiment."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armwise.results.pages.ranking import Ranking
from armwise.results.pages.style import Style
from armwise.results.wording import counted, joined, percent, rounded_up

if TYPE_CHECKING:
    from armwise.results.result import Result

_NEXT = {
    None: "Keep it running. Checking again, however often, does not weaken the verdict.",
    "budget": "The budget ran out. Continue with a larger one, or settle for the best guess.",
    "examples": "The examples ran out. Use more of them, or settle for the best guess.",
    "interrupted": "The run was interrupted. Run it again to reach a verdict.",
    "failed": "An evaluation failed. Fix it and run again to reach a verdict.",
}


class Summary(NamedTuple):
    tone: str  # a class of the style sheet
    status: str
    headline: str
    sentences: list[str]
    advice: str


def summary(result: "Result", ranking: Ranking, style: Style) -> Summary:
    setup, leader = ranking.setup, style.quoted(int(ranking.order[0]))
    if not (result.decided or ranking.has_data):
        advice = _NEXT.get(result.stopped, "") if result.stopped else "Come back once results have been counted."
        return Summary("idle", "No verdict", "No results to compare yet", ["Any option could be the best."], advice)
    if not (setup.earns or (setup.goal.single and not setup.scene.pooled)):
        return _of_a_set(result, ranking, style)
    risk = f"The test has at most a {percent(setup.goal.delta)} chance of naming a wrong winner."
    if result.decided:
        margin = f"within {style.gap(setup.goal.epsilon)} of " if setup.goal.epsilon else ""
        headline = _sentence(f"{leader} is {margin}the best")
        advice = f"Use {leader}. The experiment can stop."
        if result.notes:
            advice = f"The evidence supports {leader}, but read the notes below before you act."
        return Summary("good", "Decided", headline, [_averages(ranking, style), risk], advice)
    sentences = [_averages(ranking, style), *_doubt(result, ranking, style, leader)]
    if not setup.earns:
        headline = f"No winner yet: {leader} leads, but that is not proven"
        return Summary("wait", "Undecided", headline, sentences, _NEXT.get(result.stopped, _NEXT[None]))
    clear = len(result.contenders) == 1 and not setup.scene.pooled
    headline = _sentence(f"{leader} is doing best" + (", by a clear margin" if clear else " so far"))
    if result.stopped:
        return Summary("earn", "Finished", headline, sentences, "The planned number of decisions has been reached.")
    advice = "Leave it running. It aims at the best total, not a verdict, and moves traffic to what works."
    return Summary("earn", "Earning", headline, sentences, advice)


def _of_a_set(result: "Result", ranking: Ranking, style: Style) -> Summary:
    """An answer that is not one winner, in its question's own words."""
    question = ranking.setup.question
    finding = question.headline(
        joined(ranking.order[ranking.chosen[ranking.order]].tolist(), "option", name=style.quoted)
    )
    if result.decided:
        risk = f"The test has at most a {percent(question.delta)} chance of a wrong verdict."
        advice = "Read the notes below before you act." if result.notes else "The experiment can stop."
        return Summary("good", "Decided", _sentence(finding), [risk], advice)
    doubted = joined(ranking.order[ranking.doubted[ranking.order]].tolist(), "option", name=style.quoted)
    sentences = [f"The best guess, which is not proven, is this. {_sentence(finding)}."]
    sentences += [f"Still in doubt: {doubted}."] * (bool(doubted) and not ranking.setup.scene.pooled)
    return Summary("wait", "Undecided", "No verdict yet", sentences, _NEXT.get(result.stopped, _NEXT[None]))


def _averages(ranking: Ranking, style: Style) -> str:
    estimates, minimize = ranking.columns(len(style.leaders))["estimate"], ranking.setup.goal.minimize
    scores = -estimates if minimize else estimates
    if np.isnan(scores[0]):
        return ""
    verb = "It averages" if ranking.measure == "average" else f"Its {ranking.measure} is"
    text, lower = f"{verb} {style.value(estimates[0])}", " (lower is better)" if minimize else ""
    if np.isnan(scores[1:]).all():
        return f"{text}{lower}."
    rival = 1 + int(np.nanargmax(scores[1:]))
    text += f", against {style.value(estimates[rival])} for {style.quoted(style.leaders[rival])}{lower}."
    if scores[rival] > scores[0]:
        text += " The ranking also weighs how much each option was tried, and when."
    return text


def _widest_gap(ranking: Ranking) -> float:
    """What the drawn intervals leave open. A bound that is looser than that would only confuse."""
    columns = ranking.columns(int(np.count_nonzero(~ranking.out)))
    low, high = columns["low"], columns["high"]
    return float(high[0] - low[1:].min() if ranking.setup.goal.minimize else high[1:].max() - low[0])


def _doubt(result: "Result", ranking: Ranking, style: Style, leader: str) -> list[str]:
    setup, left = ranking.setup, len(result.contenders)
    if setup.earns and setup.earn.half_life:
        return ["Recent results count for more, as performance is expected to change, so no option is ruled out."]
    if setup.scene.pooled:
        return ["The pool may hold better options than those drawn so far."]
    if left == 1:
        return [f"Every other option is ruled out, with at most a {percent(setup.goal.delta)} chance of error."]
    everyone = "Either option" if left == 2 else f"Any of the {left:,} options"
    some = f"In all, {left:,} of the {counted(setup.arms, 'option')}"
    sentences = [f"{everyone if left == setup.arms else some} could still be the best."]
    if 0 < result.shortfall < _widest_gap(ranking):
        sentences.append(
            f"Choosing {leader} today gives up at most {style.gap(rounded_up(result.shortfall))} on average, with "
            f"{percent(1 - setup.goal.delta)} confidence."
        )
    return sentences


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
