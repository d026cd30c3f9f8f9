"""Users' tables, read into validated evidence, and cjlink's own tables, written as inert CSV."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
