"""Does the ranking LP rank as well as an SVM, from fewer vectors? And do its variants agree on the optimum?"""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from optrank import LPRanker

X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), test_size=0.5, random_state=0)

ranker = LPRanker().fit(X, y)
svm = make_pipeline(StandardScaler(), SVC()).fit(X, y)
print(f"ranker  AUC {ranker.score(X_test, y_test):.3f} from {len(ranker.alpha_)} vectors")
print(f"SVM     AUC {roc_auc_score(y_test, svm.decision_function(X_test)):.3f} from {len(svm[-1].support_)} vectors")

print("\nOne LP on 100 rows, four ways:")
for method in ("literal", "lifted", "dual", "generate"):
    for solver in ("highs", "clarabel"):
        result = LPRanker(method=method, solver=solver).fit(X[:100], y[:100]).result_
        print(f"{method:9} {solver:9} {result.status}  objective {result.objective:.5f}  {result.seconds:.3f} s")
