"""Stores filled with runs whose figures a test chooses."""

from optrank.study.store import open_store


def run(instance="a", solver="s", seconds=1.0, objective=10.0, **changes):
    bound = changes.get("bound", objective)
    row = {"formulation": "f", "parameters": "", "setting": "", "seed": 0, "status": "optimal", "sense": "minimize"}
    row |= {"instance": instance, "solver": solver, "seconds": seconds, "objective": objective, "bound": bound}
    row |= {"time_limit": 10, "threads": 1, "arguments": {}, "metrics": {}, "trace": [[seconds, objective, bound]]}
    return row | changes


def store(folder, runs, pending=(), title="A study"):
    rows = [row | {"key": str(number)} for number, row in enumerate(runs)]
    folder.mkdir(exist_ok=True)
    with open_store(folder, create=True) as opened:
        opened.plan(title, [(row["key"], row["instance"]) for row in rows] + [("pending", name) for name in pending])
        opened.add(rows)
    return folder
