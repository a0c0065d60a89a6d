"""Declarative models: data in, `Model` out, and how to read its solution. No solver is named here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
