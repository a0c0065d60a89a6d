"""Which jobs and regions behave alike? Group them, add what the business knows, and compare with a plain SVM."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from optrank import CLSVM

JOBS = ["baker", "cook", "driver", "farmer", "judge", "nurse", "pilot", "student", "teacher", "vet"]
REGIONS = ["centre", "coast", "east", "hills", "north", "south", "west"]


def customers(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A customer tends to buy if two of three things hold. The channel is noise."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "job": random.choice(JOBS, rows),
            "region": random.choice(REGIONS, rows),
            "channel": random.choice(["mail", "phone", "web"], rows),
            "age": random.integers(18, 80, rows),
        }
    )
    reasons = 1 * X.job.isin(["judge", "nurse", "pilot", "vet"]) + X.region.isin(["coast", "south", "west"])
    reasons += X.age.between(30, 55)
    return X, np.where((reasons >= 2) ^ (random.random(rows) < 0.05), "buys", "declines")


X, X_test, y, y_test = train_test_split(*customers(2000), random_state=0)
models = {
    "plain SVM": CLSVM(strategy="svm"),
    "two groups a column": CLSVM(),
    "and age in three bands": CLSVM(discretize={"age": 3}),
    "and teachers kept with nurses": CLSVM(discretize={"age": 3}, must_link={"job": [["teacher", "nurse"]]}),
}
for name, model in models.items():
    model.fit(X, y)
    weights = sum(np.count_nonzero(weights) for weights in [*model.cluster_weights_.values(), model.coef_])
    print(f"{name:30} accuracy {model.score(X_test, y_test):.1%} from {weights} weights")

print()
print(models["and age in three bands"].summary())
