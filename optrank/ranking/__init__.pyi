from .clustering import LocalClustering as LocalClustering
from .clustering import local_clustering as local_clustering
from .curve import reduction_curve as reduction_curve
from .ranker import LPRanker as LPRanker
from .tuning import LPRankerCV as LPRankerCV
