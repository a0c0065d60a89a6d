"""Does the strong formulation of facility location beat the weak one, and on which solver?"""

import numpy as np

from optrank import Model, Study, available_solvers
from optrank.study import Variant


def random_costs(seed, sites=20, clients=40):
    random = np.random.default_rng(seed)
    distance = np.linalg.norm(random.random((sites, 1, 2)) - random.random((clients, 2)), axis=2)
    return {"opening": random.uniform(0.5, 1, sites), "serving": distance}


def weak(costs):
    m = Model()
    sites, clients = costs["serving"].shape
    is_open = m.variable("is_open", sites, kind="binary")
    serve = m.variable("serve", (sites, clients), lower=0)
    m.constrain("demand", serve.sum(axis=0) == 1)
    m.constrain("link", serve.sum(axis=1) <= clients * is_open)
    m.minimize(costs["opening"] @ is_open + (costs["serving"] * serve).sum())
    return m


def strong(costs):
    m = weak(costs)
    m.remove("link")
    m.constrain("link", m["serve"] <= m["is_open"][:, None])
    return m


instances = {f"map {seed}": random_costs(seed) for seed in range(8)}
formulations = [Variant(weak, problem="facility location"), Variant(strong, problem="facility location")]
solvers = [name for name in ("highs", "scip", "pyomo:cbc", "gurobi") if name in available_solvers()][:3]
study = Study(instances, formulations, solvers, time_limit=20, out="results/facilities")
print(study.run().pivot_table("seconds", "formulation", "solver"))
print(f"The report is {study.report()}")
