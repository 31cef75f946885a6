"""The table of a question whose rows are not simply arms with their averages."""

from functools import singledispatch

from armwise.results.moves import by_move
from armwise.results.pages.ranking import Ranking
from armwise.results.pairs import by_pair


@singledispatch
def tabulated(goal: object, plain: Ranking) -> Ranking:
    return plain


tabulated.register(by_move)
tabulated.register(by_pair)
