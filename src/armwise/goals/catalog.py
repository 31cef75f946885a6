"""All the goals."""

from armwise.goals.best import Best
from armwise.goals.earn import Earn

Goal = Best | Earn
