"""Checks and rankings of runs with chosen figures."""

from math import inf

import pytest

from optrank.study import Report, read_results
from optrank.study.text_tables import metric_means
from tests.study.stored import run, store


@pytest.mark.parametrize(
    ("suspect", "flagged"),
    [
        ({"objective": 12}, True),
        ({"objective": 12, "bound": 9, "status": "time_limit"}, False),
        ({"objective": None, "bound": 11, "status": "time_limit"}, True),
        ({"objective": 10.00005}, False),
        ({"objective": 10.001}, True),
        ({"objective": None, "bound": inf, "status": "infeasible"}, True),
        ({"objective": None, "bound": -inf, "status": "unbounded"}, True),
        ({"objective": None, "bound": -inf, "status": "infeasible_or_unbounded"}, True),
        ({"objective": 12, "bound": -inf, "status": "local_optimum"}, False),
        ({"objective": 12, "seed": 1, "setting": "other"}, True),
        ({"objective": 12, "instance": "b"}, False),
        ({"objective": 12, "parameters": "C=2"}, False),
        ({"objective": 12, "formulation": "g"}, True),
        ({"objective": 12, "formulation": "g", "problem": "reduced"}, False),
        ({"objective": 12, "formulation": "g", "comparable": False}, False),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_bound_may_not_cut_off_a_verified_solution(tmp_path, suspect, flagged, sign):
    shared = {"problem": "p", "comparable": True, "sense": "minimize" if sign > 0 else "maximize"}
    signed = {name: suspect[name] * sign for name in ("objective", "bound") if suspect.get(name) is not None}
    runs = [run(solver="honest", objective=10 * sign, **shared), run(**shared | suspect | signed | {"trace": []})]
    table = read_results(store(tmp_path, runs))
    assert list(table["flagged"]) == [False, flagged]
    assert ("honest" in table["reason"][1]) == flagged
    assert not (flagged and table["solved"][1])


def test_a_ranking_worked_by_hand(tmp_path):
    late = {"status": "time_limit", "bound": 5, "trace": [[2, 20, None], [4, 10, 5]]}
    runs = [
        *(run("a", "fast", 1), run("b", "fast", 3), run("c", "fast", 7)),
        *(run("a", "slow", 0.5), run("b", "slow", 5), run("c", "slow", 10, **late)),
    ]
    (ranking,) = Report(store(tmp_path, runs), shift=1, penalty=2.3).rankings
    table = ranking.summary
    assert list(table.index) == ["fast", "slow"]
    assert list(table["time"]) == pytest.approx([3, 5])  # cube roots of 2·4·8 and of 1.5·6·24, less 1
    assert list(table["ratio"]) == pytest.approx([1, 5 / 3])
    assert (list(table["solved"]), list(table["fastest"])) == ([3, 2], [2, 1])
    assert list(table["primal_integral"]) == pytest.approx([11 / 3, (0.5 + 5 + 2 + 2 * 0.5) / 3])
    assert table.at["slow", "p_value"] == pytest.approx(0.5)  # 4 of 8 sign patterns are as far from even
    assert ranking.virtual_best == {"solved": 3, "time": pytest.approx((1.5 * 4 * 8) ** (1 / 3) - 1)}
    assert ranking.answer.startswith("fast is ahead: it solved 3 of 3 runs, in a mean time of 3 s. Next is slow")
    assert "could be chance (p = 0.5)" in ranking.answer


def test_a_lead_on_many_instances_is_a_win_but_seeds_are_no_instances(tmp_path):
    def answer(instances, seeds):
        runs = [
            run(str(i), solver, factor * (1 + i / 10 + seed / 100), seed=seed)
            for i in range(instances)
            for seed in range(seeds)
            for solver, factor in (("fast", 1), ("slow", 2))
        ]
        return Report(store(tmp_path / str(instances), runs), shift=0.001).rankings[0].answer

    assert "fast wins" in answer(8, 1)
    assert "takes 2.00 times as long (95% interval 2.00 to 2.00)" in answer(9, 1)
    assert "Over 3 instances, its lead over the rest could be chance" in answer(3, 20)
    assert "Over 20 runs of one instance, its lead over the rest is significant" in answer(1, 20)


def test_a_flagged_or_late_run_wins_nothing(tmp_path):
    runs = [
        run(solver="liar", seconds=0.1, objective=12),
        run(solver="late", seconds=10.5),
        run(solver="honest", seconds=9),
    ]
    (ranking,) = Report(store(tmp_path, runs)).rankings
    assert ranking.summary["time"].to_dict() == pytest.approx({"honest": 9, "liar": 10, "late": 10})


def test_problems_fields_and_unfinished_instances_are_kept_apart(tmp_path):
    runs = [
        *(run(instance, problem="full") for instance in ("small", "large", "unfinished")),
        run("small", formulation="literal", problem="full"),
        run("small", formulation="reduced", problem="reduced"),
        run("small", "t", formulation="reduced", status="error", objective=None, sense="", problem=""),
        run("small", "none", formulation="baseline", status="finished", objective=None, sense="none"),
    ]
    rankings = Report(store(tmp_path, runs, pending=["unfinished"])).rankings
    assert [(ranking.heading, sorted(ranking.summary.index)) for ranking in rankings] == [
        ("full, on small", ["f", "literal"]),
        ("full, on large", ["f on s"]),
        ("reduced, on small", ["s", "t"]),
    ]


def test_heuristics_are_told_apart_by_their_primal_integrals(tmp_path):
    heuristic = {"status": "feasible", "bound": 1}
    runs = [run(solver="a", seconds=1, objective=20, **heuristic), run(solver="b", seconds=2, **heuristic)]
    assert "b found good solutions soonest" in Report(store(tmp_path, runs)).rankings[0].answer


def test_a_short_time_limit_wins_nothing(tmp_path):
    hasty = {"setting": "hasty", "time_limit": 0.5, "status": "time_limit", "bound": None}
    runs = [run(seconds=0.5, objective=20, **hasty), run(setting="patient", seconds=3)]
    report = Report(store(tmp_path, runs))
    assert report.rankings[0].answer.startswith("f on s (patient) is ahead")
    assert list(report.rankings[0].summary["time"]) == pytest.approx([3, 10])
    assert list(report.runs["primal_integral"]) == pytest.approx([0.5 + 9.5 / 2, 3])


def test_metrics_are_averaged_over_the_same_instances(tmp_path):
    runs = [
        run("sample", formulation="literal", metrics={"auc": 0.7}),
        run("sample", formulation="generate", metrics={"auc": 0.7}),
        run("whole", formulation="generate", metrics={"auc": 0.9}),
    ]
    table = metric_means(read_results(store(tmp_path, runs)), ["auc"]).only("on", "formulation", "auc")
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["sample", "literal", "0.7"],
        ["sample", "generate", "0.7"],
        ["whole", "generate", "0.9"],
    ]
