"""From a user's table to numbers: columns, scaling, labels and weights.

`optrank.features.estimators` adds scikit-learn's conventions, and is the only part that imports it.
"""

from optrank.features.columns import SCALES, Category, Columns, Name, Table, as_table, places
from optrank.features.rows import check_rows, check_weights, encode_labels, merge_duplicates

__all__ = [
    "SCALES",
    "Category",
    "Columns",
    "Name",
    "Table",
    "as_table",
    "check_rows",
    "check_weights",
    "encode_labels",
    "merge_duplicates",
    "places",
]
