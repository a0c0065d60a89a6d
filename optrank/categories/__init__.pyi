from .estimator import CLSVM as CLSVM
from .tuning import CLSVMCV as CLSVMCV
