"""The published figures, as printed.

Ataman and Street, "Hierarchical Local Clustering for Constraint Reduction in Rank-Optimizing Linear Programs", and
Nogales Gómez, Carrizosa and Romero Morales, "Clustering Categories in Support Vector Machines" (PGMO Days, 2016).
"""

from io import StringIO

import pandas as pd


def _table(text: str, header: int | list[int] = 0) -> pd.DataFrame:
    return pd.read_csv(StringIO(text), sep=r"\s+", header=header, index_col=0)


# Tables 1 to 3. The paper calls wpbc "wdbc", and gives the time of all pairs on wbc as "more than 10 minutes".
RANKING = _table("""
set         points centres  pairs pairs_left all_seconds reduced_seconds ranker ranker_std    svm svm_std
boston         457      81  18172       1298       26.11            6.91 0.9732     0.0034 0.9535  0.0085
ecoli          305      68  12336        931       17.24            2.26 0.9632     0.0051 0.9387  0.0069
glass          194      26   4509        120        1.12            0.65 0.9753     0.0032 0.9590  0.0035
heart          245     119  14824       3540       27.05            2.95 0.9112     0.0046 0.9012  0.0039
sonar          189     126   8888       3965       12.69            3.72 0.8735     0.0079 0.7950  0.0092
spectf         318     170  20240       5376       68.51            9.70 0.9127     0.0006 0.8835  0.0055
wpbc           176     117   5628       2916        9.39            1.97 0.7624     0.0299 0.7649  0.0064
ionosphere     317     141  23142       3978       33.00            4.41 0.9554     0.0079 0.9196  0.0034
haberman       277     153  15022       5642      175.01           14.47 0.5387     0.0304 0.7028  0.0164
liver          312     188  23711       8755      330.58           45.26 0.5647     0.0267 0.6912  0.0082
wbc            617      80  86616       1375         600           14.99 0.9955     0.0006 0.9949  0.0004
""")

# The slides' two tables, in percent.
ACCURACY = _table(
    """
method           svm    svm    svm  svm_c  svm_c  svm_c  cl_rr  cl_rr  cl_rr clm_rr clm_rr clm_rr    clm    clm    clm
statistic       mean    std median   mean    std median   mean    std median   mean    std median   mean    std median
census_income  94.90   0.00  94.90  94.85   0.00  94.85  94.84   0.04  94.82  94.40   0.04  94.37  94.37   0.00  94.37
adult          84.57   0.22  84.63  88.22   2.44  89.59  83.44   0.37  83.44  88.75   2.96  89.63  85.35   3.16  83.44
mushrooms     100.00   0.00 100.00 100.00   0.00 100.00 100.00   0.00 100.00  98.58   0.77  98.59 100.00   0.00 100.00
coil2000      100.00   0.00 100.00 100.00   0.00 100.00 100.00   0.00 100.00 100.00   0.00 100.00 100.00   0.00 100.00
abalone        79.87   1.18  79.72  79.90   1.05  79.44  79.86   1.02  79.44  79.87   0.96  79.66  79.65   1.25  79.29
molecular      94.22   0.80  94.04  93.94   0.73  93.84  93.40   1.28  93.53  88.04   1.68  88.38  51.92   0.00  51.92
careval        96.74   1.34  96.97  82.80   5.15  82.95  92.23   1.28  92.42  83.94   4.91  85.41  94.17   2.84  93.37
solar_c        83.53   1.23  83.46  83.61   1.38  83.46  83.83   1.08  83.46  83.76   1.02  83.46  83.61   1.38  83.46
german         74.60   2.71  75.66  74.80   2.36  75.00  74.60   3.12  74.00  72.53   3.77  71.66  75.60   3.01  76.34
australian     84.11   3.17  84.73  84.42   3.32  84.73  84.53   3.12  84.73  84.53   3.05  84.73  85.37   3.28  85.26
""",
    header=[0, 1],
)
COMPLEXITY = _table(
    """
method           svm    svm    svm  svm_c  svm_c  svm_c  cl_rr  cl_rr  cl_rr clm_rr clm_rr clm_rr    clm    clm    clm
statistic       mean    std median   mean    std median   mean    std median   mean    std median   mean    std median
census_income  63.14   0.00  63.14  10.18   0.00  10.18   8.31   0.33   8.55   8.55   1.62   8.35   0.00   0.00   0.00
adult          83.93   3.26  84.62  13.76   2.21  13.68  16.58   1.34  16.24  10.17   4.36   8.55   9.23   3.64   9.83
mushrooms      71.17   0.00  71.17  23.42   0.00  23.42  19.28   4.56  18.02  21.71   5.87  22.07  14.77   1.57  14.41
coil2000        1.30   0.00   1.30   1.30   0.00   1.30   1.30   0.00   1.30   1.30   0.00   1.30   1.30   0.00   1.30
abalone       100.00   0.00 100.00  66.67   0.00  66.67  66.67   0.00  66.67  66.67   0.00  66.67  66.67   0.00  66.67
molecular      57.04   3.12  58.54   0.00   0.00   0.00  24.87   0.19  25.00  22.71   0.90  22.50   0.00   0.00   0.00
careval        99.05   2.86 100.00  44.76   8.57  38.10  41.90   12.2  38.10  29.52  10.82  28.57  49.52   3.81  47.62
solar_c        52.17  34.51  69.57  12.17  10.43   8.70   5.22  11.14   0.00   0.87   2.61   0.00  11.31   7.83   8.70
german         94.62   1.88  95.19  42.31   0.00  42.31  38.27   4.59  41.35  36.92   4.28  36.54  42.31   0.00  42.31
australian     86.90   4.83  89.66  19.31   9.66  24.14  15.17  11.03  13.79   5.52   2.76   6.90  23.45   5.52  27.59
""",
    header=[0, 1],
)
