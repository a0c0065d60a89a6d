from .datasets import Dataset as Dataset
from .datasets import folds as folds
from .datasets import holdout as holdout
from .rankings import Ranking as Ranking
from .report import Report as Report
from .results import read_results as read_results
from .study import Study as Study
from .variants import Variant as Variant
