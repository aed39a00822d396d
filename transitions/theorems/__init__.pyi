from . import strategies as strategies
from ._check import TheoremCheck as TheoremCheck
from ._check import catalogue as catalogue
from ._check import check as check
from ._check import verify_all as verify_all
from ._maximise import maximise as maximise
from ._search import SearchResult as SearchResult
from ._search import find_counterexample as find_counterexample
