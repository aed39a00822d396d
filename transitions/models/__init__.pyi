from ._catalogue import binomial as binomial
from ._catalogue import exponential as exponential
from ._catalogue import laplace as laplace
from ._catalogue import linear_normal as linear_normal
from ._catalogue import normal as normal
from ._catalogue import poisson as poisson
from ._model import Model as Model
from ._results import from_claim as from_claim
