"""How hard a class of mean rewards is to learn, and the regret that follows (Russo and Van Roy 2013)."""

from armwise.complexity.counts import Count
from armwise.complexity.covering import covering_number
from armwise.complexity.eluder import eluder_dimension
from armwise.complexity.regret import LinearClass, RegretBound, regret_bound

__all__ = ["Count", "LinearClass", "RegretBound", "covering_number", "eluder_dimension", "regret_bound"]
