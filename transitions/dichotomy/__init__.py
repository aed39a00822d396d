"""Two parameters at any sample size, and privacy."""

import lazy_loader

from transitions.dichotomy import _kind  # noqa: F401  It makes the front doors take a Dichotomy.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
