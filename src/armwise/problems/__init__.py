"""Made-up and replayed worlds with known answers, for `simulate`."""

from armwise.problems.independent import Drift, bernoulli, discrete, gaussian
from armwise.problems.listed import assortment, hypotheses, one_sparse, revealing_action
from armwise.problems.problem import Problem
from armwise.problems.scores import table

__all__ = [
    "Drift",
    "Problem",
    "assortment",
    "bernoulli",
    "discrete",
    "gaussian",
    "hypotheses",
    "one_sparse",
    "revealing_action",
    "table",
]
