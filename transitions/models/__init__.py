"""Statistical models: experiments with a continuum of parameters, and perhaps of outcomes."""

import lazy_loader

from transitions.models import _kind  # noqa: F401  It tells `deficiency` of Models.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
