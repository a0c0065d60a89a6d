"""Ranking by the LP of Ataman and Street: the estimators, local clustering and the exact method."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
