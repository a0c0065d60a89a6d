"""Comparison studies: instances × formulations × solvers × settings × seeds in, a checked report out."""

import lazy_loader

# A worker imports this package for each study, and needs neither Dask nor pandas nor the plots.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
