"""What to try next. Pass one of these as `policy=` to set its parameters; otherwise its name will do."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
