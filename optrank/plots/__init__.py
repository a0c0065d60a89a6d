"""Pictures, in the style of scikit-learn's Display classes: a `from_...` method computes and draws, `plot` redraws."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
