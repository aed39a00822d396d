"""Markov transitions, Le Cam's deficiency and learning from corrupted data.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used.
"""

# pandas needs this, and it cannot be imported once the main thread has ended.
import concurrent.futures.thread  # noqa: F401

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
