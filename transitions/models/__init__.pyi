from ._linear import linear_normal as linear_normal
from ._model import Model as Model
from ._named import binomial as binomial
from ._named import laplace as laplace
from ._named import normal as normal
from ._named import poisson as poisson
