"""Bandits and adaptive experiments: what to try next, and when you can stop.

Names load on first use, so that `import armwise` imports neither Numba nor pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
