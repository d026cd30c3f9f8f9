"""What the kernel and its plugins share. A plugin needs no other part of cjlink."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
