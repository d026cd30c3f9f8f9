"""Put separately judged sets of work on one scale, under a frozen study contract."""

import lazy_loader

# Each name in __init__.pyi is imported on first use, so that `cjlink --help` loads no numerics.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
