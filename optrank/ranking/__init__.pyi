from .clustering import LocalClustering as LocalClustering
from .clustering import local_clustering as local_clustering
from .ranker import LPRanker as LPRanker
from .tuning import LPRankerCV as LPRankerCV
