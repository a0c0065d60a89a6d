"""Solving: the registry, one module for each backend, the bridges between models and backends, and conversions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
