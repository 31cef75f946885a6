"""What to try next. Pass one of these as `policy=` to set its parameters; otherwise its name will do."""

from armwise.policies.betting import Betting
from armwise.policies.rounds import Rounds
from armwise.policies.top_two import TopTwo

__all__ = ["Betting", "Rounds", "TopTwo"]
