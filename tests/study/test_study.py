import os
import sqlite3
import time

import numpy as np
import pandas as pd
import pytest

import optrank
from optrank import DataError, OptionError, Study, solve
from optrank.formulations.base import Formulation
from optrank.solvers import register, registry
from optrank.solvers.highs import Highs
from optrank.study import Variant, read_results
from optrank.study.text_tables import troubles
from tests.study.problems import Crashing, Hanging, Hungry, Lying, at_least, best_knapsack, items, knapsack, relaxed

DATA = {"a": items(0), "b": items(1)}


def test_every_combination_is_one_row_with_the_known_optimum(tmp_path):
    table = Study(DATA, knapsack, ["highs", "SCIP"], {"share": [0.3, 0.6]}, seeds=2, out=tmp_path).run()
    assert len(table) == len(table.drop_duplicates(["instance", "solver", "share", "seed"])) == 16
    assert list(table["objective"]) == [best_knapsack(DATA[row.instance], row.share) for row in table.itertuples()]
    assert table["solved"].all()
    assert not table["flagged"].any(), "each share is a problem of its own"
    assert list(table["route"] != "") == list(table["seed"] == 1), "the second seed permutes"

    row = table.iloc[0]
    assert row.build_seconds + row.load_seconds + row.solve_seconds + row.check_seconds == pytest.approx(row.seconds)
    assert row.trace[-1][1] == row.objective
    assert row.peak_memory > 1e7
    assert "HiGHS" in row.log
    assert row.versions.startswith(f"highs {Highs.version()}, optrank {optrank.__version__}")
    assert "cores" in row.machine
    with sqlite3.connect(tmp_path / "results.sqlite") as connection:
        assert list(pd.read_sql("SELECT * FROM results", connection)["objective"]) == list(table["objective"])


def test_backends_that_crash_hang_eat_memory_and_lie_each_leave_a_row(tmp_path):
    solvers = [Crashing, Hanging, Hungry, Lying, "highs"]
    table = Study([items(0)], knapsack, solvers, time_limit=1, memory_limit="300 MB", out=tmp_path).run()
    crashing, hanging, hungry, lying, honest = table.itertuples()
    assert (crashing.status, crashing.log) == ("error", "about to crash\n")
    assert "SIGSEGV" in crashing.reason
    assert hanging.status == "time_limit"
    assert "killed" in hanging.reason
    assert hanging.trace[0][1] == 0, "its trace outlives the kill"
    assert hungry.status == "memory_limit"
    assert "300 MB" in hungry.reason
    assert lying.flagged
    assert f"cuts off the verified solution of {best_knapsack(items(0))} by knapsack on highs" in lying.reason
    assert list(table["solved"]) == [False, False, False, False, True]
    assert honest.reason == ""


def test_refusals_and_mistakes_in_a_formulation_are_rows(tmp_path):
    def product(data):
        m = optrank.Model()
        m.minimize(m.variable("x", lower=-1, upper=1) * m.variable("y", lower=-1, upper=1))
        return m

    formulations = {"product": product, "raises": lambda data: data["nothing"], "forgets": lambda data: None}
    table = Study([items(0)], formulations, ["clarabel"], out=tmp_path).run()
    assert list(table["status"]) == ["refused", "error", "error"]
    assert "scip" in table["reason"][0]
    assert table["reason"][1] == "KeyError: 'nothing'"
    assert "Traceback" in table["log"][1]
    assert "returned NoneType" in table["reason"][2]


def test_only_variants_of_one_problem_are_held_to_one_optimum(tmp_path):
    def overcut(data):
        m = knapsack(data)
        m.constrain(m["take"].sum() <= 1)
        return m

    formulations = [Variant(knapsack, "knapsack"), Variant(overcut, "knapsack"), relaxed]
    table = Study(DATA, formulations, ["highs"], out=tmp_path).run()
    assert list(table["flagged"]) == list(table["formulation"] == "overcut")


def test_building_is_on_the_clock_and_metrics_are_not(tmp_path):
    def slow(data):
        time.sleep(0.3)
        return knapsack(data)

    metrics = {
        "taken": lambda data, result: time.sleep(3.5) or int(result["take"] @ data["values"]),
        "several": lambda data, result: {"items": np.int64(8), "nodes": "text"},
        "broken": lambda data, result: 1 / 0,
    }
    (row,) = Study([items(0)], slow, ["highs"], metrics=metrics, time_limit=1.2, out=tmp_path).run().to_dict("records")
    assert 0.3 <= row["build_seconds"] <= row["trace"][0][0] <= row["seconds"] < 3.5
    assert (row["taken"], row["items"], row["nodes_metric"]) == (best_knapsack(items(0)), 8, "text")
    assert row["reason"] == "Metric 'broken' failed. ZeroDivisionError: division by zero"


def test_imports_are_off_the_clock(tmp_path, monkeypatch):
    def importing(data):
        import slow_to_import

        return slow_to_import and knapsack(data)

    (tmp_path / "slow_to_import.py").write_text("import time\ntime.sleep(1)")
    monkeypatch.syspath_prepend(tmp_path)
    assert Study([items(0)], importing, ["highs"], out=tmp_path).run()["build_seconds"].item() < 1


def test_a_metric_that_crashes_costs_no_result(tmp_path):
    table = Study([items(0)], knapsack, ["highs"], metrics={"fatal": lambda *_: os._exit(3)}, out=tmp_path).run()
    assert (table["solved"].item(), table["objective"].item()) == (True, best_knapsack(items(0)))
    assert table["reason"].item().startswith("While computing metrics: The process crashed")
    assert len(troubles(table).rows) == 1


def test_a_metric_that_fails_is_among_the_reports_failures(tmp_path):
    table = Study(DATA, knapsack, ["highs"], metrics={"share": lambda *_: 1 / 0}, out=tmp_path).run()
    ((runs, reason),) = troubles(table).only("runs", "reason").rows
    assert (runs.value, reason.text) == (2, "Metric 'share' failed. ZeroDivisionError: division by zero")


class Packing(Formulation):
    problem = "packing"

    def __init__(self, data):
        self.model = knapsack(data)

    def read(self, result):
        return set(np.flatnonzero(result["take"]))

    def start(self, solution):
        return {"take": np.isin(range(8), list(solution))}


def test_starts_options_and_formulation_objects(tmp_path):
    def lightest(data):
        return {data["weights"].argmin()}

    settings = [{"start": ["cold", "warm", lightest]}, {"options": {"highs": {"presolve": ["off"]}}}]
    metrics = {"value": lambda data, taken: data["values"][list(taken)].sum()}
    table = Study([items(0)], Packing, ["highs", "scip"], settings, metrics=metrics, out=tmp_path).run()
    highs = table[table["solver"] == "highs"]
    assert [label.split("#")[0] for label in highs["setting"]] == [
        "start=cold",
        "start=warm",
        "start=lightest",
        "presolve=off",
    ]
    assert list(highs["start_used"]) == [False, True, True, False]
    assert highs["trace"].iloc[1][0][1] == best_knapsack(items(0))
    assert ["Presolving model" in log for log in highs["log"].iloc[[0, 3]]] == [True, False]
    assert set(table["value"]) == {best_knapsack(items(0))}
    assert set(table["problem"]) == {"packing"}


def test_a_procedure_shares_one_clock_and_lists_its_calls(tmp_path):
    def round_down(data, run):
        relaxation = run.solve(relaxed(data), purpose="bound")
        run.improve(np.floor(relaxation["take"] + 1e-9) @ data["values"], relaxation.bound)
        return run.finish("knapsack")

    table = Study(
        [items(0)], [Variant(round_down, sense="maximize"), Variant(knapsack, "knapsack")], ["highs"], out=tmp_path
    ).run()
    rounded, exact = table.itertuples()
    assert (rounded.status, rounded.solved, rounded.flagged) == ("feasible", False, False)
    assert rounded.objective <= exact.objective == rounded.best < rounded.bound
    assert [call["purpose"] for call in rounded.calls] == ["bound"]


def test_files_folders_pyomo_models_and_functions_are_instances(tmp_path):
    (tmp_path / "models").mkdir()
    optrank.write(at_least(1), tmp_path / "models" / "one.mps")
    optrank.write(at_least(2), tmp_path / "models" / "two.lp")
    (tmp_path / "models" / "notes.txt").write_text("no model")
    (tmp_path / "models" / "wrong.mps").write_text("no model")

    def five():
        return at_least(5)

    instances = [tmp_path / "models", at_least(3), optrank.to_pyomo(at_least(4)), five]
    table = Study(instances, solvers="highs", out=tmp_path).run().set_index("instance")
    assert table["objective"].dropna().to_dict() == {"one": 1, "two": 2, "instance 4": 3, "instance 5": 4, "five": 5}
    assert table.at["wrong", "status"] == "error"


def test_only_what_has_changed_runs_again(tmp_path, monkeypatch):
    def study(data=DATA, share=0.5, options=None, time_limit=60):
        formulations = {"own": lambda data: knapsack(data, share), "relaxed": relaxed}
        settings = {"options": {"highs": options or {}}}
        return Study(data, formulations, ["highs", "scip"], settings, time_limit=time_limit, out=tmp_path)

    def todo(column, **changes):
        trials = study(**changes).plan().todo
        return len(trials), {getattr(trial, column) for trial in trials}

    first = study().run()
    pd.testing.assert_frame_equal(study(data={"a": items(0), "b": items(1)}).run(), first)
    assert todo("instance", data={"a": items(0), "b": items(2)}) == (4, {"b"})
    assert todo("formulation", share=0.4) == (4, {"own"})
    assert todo("solver", options={"presolve": "off"}) == (4, {"highs"})
    assert todo("seed", time_limit=30) == (8, {0})
    changed = study(share=0.4).run()
    assert list(changed["finished"] == first["finished"]) == list(first["formulation"] == "relaxed")
    pd.testing.assert_frame_equal(read_results(tmp_path), changed)
    assert todo("seed") == (0, set()), "the earlier runs are still there"

    real = registry._version
    monkeypatch.setattr(registry, "_version", lambda backend: "99" if backend is Highs else real(backend))
    assert todo("solver") == (4, {"highs"})


def test_failed_runs_are_kept_until_a_retry(tmp_path):
    flag = tmp_path / "fixed"
    study = Study([items(0)], lambda data: flag.exists() and knapsack(data), ["highs"], out=tmp_path)
    assert study.run()["status"].item() == "error"
    flag.touch()
    assert study.run()["status"].item() == "error"
    assert study.run(retry=True)["status"].item() == "optimal"


def test_a_registered_backend_reaches_the_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    register("mine", Lying)
    table = Study([knapsack(items(0))], solvers=["mine"], out=tmp_path).run()
    assert table["objective"].item() == solve(knapsack(items(0)), "mine").objective == 0


def test_numpys_numbers_name_a_setting_as_plain_ones_do(tmp_path):
    study = Study(DATA, knapsack, "highs", {"share": [np.int64(1), np.float32(0.5)]}, out=tmp_path)
    assert {trial.parameters for trial in study.plan().trials} == {"share=1", "share=0.5"}


def test_a_dry_run_counts_and_writes_nothing(tmp_path):
    study = Study(DATA, [knapsack, relaxed], ["highs"], seeds=3, time_limit=10, workers=1, out=tmp_path / "out")
    plan = study.plan()
    assert (len(plan.trials), len(plan.todo), plan.worst_case) == (12, 12, pytest.approx(12 * 13))
    assert not (tmp_path / "out").exists()
    assert Study(DATA, knapsack, "highs", workers=10_000).workers <= os.cpu_count()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"solvers": ["hihgs"]}, "solvers: Unknown solver 'hihgs'. Did you mean 'highs'"),
        ({"solvers": []}, "solvers: A study needs at least one"),
        ({"formulations": ["duel"]}, "formulations: Unknown formulation 'duel'. Did you mean 'dual'"),
        ({"formulations": ["model"]}, "formulations: 'model' applies to no instance"),
        ({"formulations": [3]}, "formulations: A formulation is a name, a function or an estimator"),
        ({"instances": []}, "instances: A study needs at least one"),
        ({"instances": ["absent.mps"]}, "instances: There is no file 'absent.mps'"),
        ({"metrics": ["aoc"]}, "metrics: Unknown metric 'aoc'"),
        ({"settings": {"shaer": [1]}}, "settings.shaer: Unknown key 'shaer'. Did you mean 'share'"),
        ({"settings": [{}, {"gap": -1}]}, r"settings\[2\].gap: .* 0, not -1"),
        ({"settings": {"share": []}}, "settings.share: The list is empty"),
        ({"settings": {"start": "hot"}}, "settings.start: .*'cold' or 'warm'"),
        ({"settings": {"options": {"presolv": "off"}}}, "settings.options: .*presolv"),
        ({"settings": {"options": {"skip": {"a": 1}}}}, "settings.options: Unknown solver 'skip'"),
        ({"solvers": {"h": "highs"}, "settings": {"solvers": "highs"}}, "settings.solvers: Unknown solver 'highs'"),
        ({"time_limit": 0}, "time_limit: .*greater than 0"),
        ({"seeds": 0}, "seeds: Their number"),
        ({"memory_limit": "lots"}, "memory_limit: .*'lots'"),
        ({"threads": 4096}, "threads: A run cannot have 4096 threads"),
    ],
)
def test_a_mistake_names_its_key_before_anything_runs(tmp_path, mistake, message):
    given = {"instances": DATA, "formulations": knapsack, "solvers": ["highs"], "out": tmp_path / "out"}
    with pytest.raises((OptionError, DataError), match=message):
        Study(**given | mistake).run()
    assert not (tmp_path / "out").exists()


def test_an_estimator_that_tunes_itself_is_not_held_to_anothers_optimum(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2))
    table = {"rings": (X, (X**2).sum(axis=1) > 1.4)}
    runs = Study(table, [optrank.LPRanker(), optrank.LPRankerCV()], ["highs"], out=tmp_path).run()
    assert runs["objective"].max() > 1.01 * runs["objective"].min()
    assert runs["solved"].all()
