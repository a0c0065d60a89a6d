"""Tables as people save them: reading them into features and labels, and writing them back."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
