"""A linear SVM that puts each column's categories into a few clusters."""

import lazy_loader

# Scoring a saved model must not pay for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
