"""Models by name."""

from armwise.models.bernoulli import Bernoulli
from armwise.models.bounded import Bounded
from armwise.models.events import Exponential, Poisson
from armwise.models.gaussian import Gaussian
from armwise.models.model import Model

MODELS: dict[str, type[Model]] = {
    "bernoulli": Bernoulli,
    "bounded": Bounded,
    "gaussian": Gaussian,
    "poisson": Poisson,
    "exponential": Exponential,
}
