"""Domain knowledge about which categories may share a cluster."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optrank.errors import OptionError, unknown
from optrank.features import Category, Name, places
from optrank.model import Expression, Model


@dataclass(frozen=True)
class Rules:
    """What a clustering must obey, in the user's own words.

    Parameters
    ----------
    must_link : dict, optional
        ``{column: [[a, b, ...], ...]}``: the categories of each list share a cluster.
    cannot_link : dict, optional
        ``{column: [[a, b, ...], ...]}``: no two categories of a list share a cluster.
    assign : dict, optional
        ``{column: {category: cluster}}``, with clusters numbered from 0.
    min_rows : float or dict, default 0
        The least number of rows (total sample weight) in a cluster that is not empty, for all columns or for each.
    ordered : list or dict, optional
        Columns whose clusters are contiguous: a list of columns of numbers or ordered pandas categoricals, or
        ``{column: [its categories in order]}``. A missing value may join any cluster.
    max_columns : int, optional
        The most columns, categorical or numeric, that have a non-zero weight.
    """

    must_link: Mapping[Name, Sequence[Sequence[Category]]] | None = None
    cannot_link: Mapping[Name, Sequence[Sequence[Category]]] | None = None
    assign: Mapping[Name, Mapping[Category, int]] | None = None
    min_rows: float | Mapping[Name, float] = 0
    ordered: Collection[Name] | Mapping[Name, Sequence[Category] | None] | None = None
    max_columns: int | None = None

    def given(self) -> list[str]:
        """The names of the rules that are set."""
        values = vars(self) | {"ordered": self.orders(), "max_columns": self.max_columns is not None}
        return [name for name, value in values.items() if value]

    def orders(self) -> dict[Name, Sequence[Category] | None]:
        """Each ordered column's order, or None for the column's own."""
        if isinstance(self.ordered, Mapping):
            return dict(self.ordered)
        if isinstance(self.ordered, str):
            return {self.ordered: None}
        return {} if self.ordered is None else dict.fromkeys(self.ordered)

    def named(self, column: Name) -> list[Category]:
        """The column's categories that links and assignments mention."""
        groups = [*_of(self.must_link, column), *_of(self.cannot_link, column), _of(self.assign, column)]
        return [category for group in groups for category in group]

    def check(self, columns: Collection[Name]) -> None:
        """Refuse rules of the wrong shape, or about a column that is not among the categorical ones."""
        for rule in ("must_link", "cannot_link"):
            links = getattr(self, rule) or {}
            if not isinstance(links, Mapping) or not all(_is_list(g) and all(map(_is_list, g)) for g in links.values()):
                raise OptionError(f"{rule} must look like {{'column': [['a', 'b'], ['c', 'd']]}}, not {links!r}.")
        assign = self.assign or {}
        if not isinstance(assign, Mapping) or not all(isinstance(fixed, Mapping) for fixed in assign.values()):
            raise OptionError(f"assign must look like {{'column': {{'a': 0, 'b': 1}}}}, not {assign!r}.")
        least = self.min_rows if isinstance(self.min_rows, Mapping) else dict.fromkeys(columns, self.min_rows)
        if not all(isinstance(rows, Real) and float(rows) >= 0 for rows in least.values()):
            raise OptionError(f"min_rows must be a number that is not negative, not {self.min_rows!r}.")
        if self.max_columns is not None and not (isinstance(self.max_columns, Integral) and self.max_columns >= 0):
            raise OptionError(f"max_columns must be a whole number that is not negative, not {self.max_columns!r}.")
        for name in [*(self.must_link or ()), *(self.cannot_link or ()), *assign, *least, *self.orders()]:
            if name not in columns:
                raise OptionError(unknown("categorical column", name, columns))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _of(rule: Mapping[Name, Any] | None, column: Name) -> Any:
    return (rule or {}).get(column, {})


@dataclass(frozen=True)
class ColumnRules:
    """One column's rules, on its *units*: categories that must share a cluster are one unit.

    Fixed assignments become links, and `pinned` only numbers the clusters when they are reported.
    """

    unit: NDArray  # of each category
    rows: NDArray  # in each unit
    apart: NDArray  # pairs of units
    chain: int  # the first `chain` units are in order
    min_rows: float
    pinned: dict[int, int]

    @property
    def free(self) -> bool:
        """Whether every clustering of the units is allowed."""
        return not (len(self.apart) or self.chain or self.min_rows)

    def allows(self, labels: NDArray) -> bool:
        """Whether these clusters, one for each unit, obey the rules."""
        if self.free:
            return True
        rows, ordered = np.bincount(labels, self.rows), labels[: self.chain]
        return not (
            (labels[self.apart[:, 0]] == labels[self.apart[:, 1]]).any()
            or ((rows > 0) & (rows < self.min_rows * (1 - 1e-12))).any()
            or np.count_nonzero(np.diff(ordered)) >= (np.count_nonzero(np.bincount(ordered)) or 1)
        )

    def impose(self, model: Model, z: Expression, name: Name) -> None:
        """The same rules as rows on `z`, which is 1 where a unit is in a cluster."""
        if len(self.apart):
            model.constrain(f"cannot_link[{name}]", z[self.apart[:, 0]] + z[self.apart[:, 1]] <= 1)
        if self.min_rows:
            small = np.flatnonzero(self.rows < self.min_rows)
            share = np.minimum(self.rows / self.min_rows, 1)
            filled = model.variable(f"filled[{name}]", z.shape[1], lower=0, upper=1)
            model.constrain(f"is_filled[{name}]", z[small] <= filled)
            model.constrain(f"min_rows[{name}]", share @ z >= filled)
        if self.chain:
            begins = model.variable(f"begins[{name}]", (self.chain - 1, z.shape[1]), lower=0, upper=1)
            model.constrain(f"is_begun[{name}]", begins >= z[1 : self.chain] - z[: self.chain - 1])
            model.constrain(f"ordered[{name}]", z[0] + begins.sum(axis=0) <= 1)

    def completion(self, z: NDArray, name: Name) -> dict[str, NDArray]:
        """The values at `z` of the variables that `impose` adds."""
        values = {f"filled[{name}]": z[self.rows < self.min_rows].max(0)} if self.min_rows else {}
        return values | ({f"begins[{name}]": np.diff(z[: self.chain], axis=0).clip(0)} if self.chain else {})


def column_rules(rules: Rules, name: Name, categories: list[Category], rows: NDArray, clusters: int) -> ColumnRules:
    """Translate the rules about one column, whose categories have these numbers of rows."""
    order = _order(rules, name, categories)
    unit = np.argsort([*order, *range(len(order), len(categories))])
    apart: list[tuple[int, int]] = []
    pinned: dict[int, int] = {}
    if rules.named(name):
        unit, apart, pinned = _link(rules, name, categories, order, clusters)
    rows = np.bincount(unit, rows)
    least = rules.min_rows.get(name, 0) if isinstance(rules.min_rows, Mapping) else rules.min_rows
    if least > rows.sum() * (1 + 1e-12):
        raise OptionError(f"min_rows is {least:g}, but the table has only {rows.sum():g} rows.")
    chain = int(unit[order].max()) + 1 if order else 0
    pairs = np.array(apart, np.intp).reshape(-1, 2)
    return ColumnRules(unit, rows, pairs, chain if chain > 2 else 0, least if least > rows.min() else 0, pinned)


def _order(rules: Rules, name: Name, categories: list[Category]) -> list[int]:
    """The places of an ordered column's categories, in order and without the missing value."""
    orders, present = rules.orders(), [category for category in categories if category is not None]
    if name not in orders:
        return []
    given = orders[name]
    order = list(dict.fromkeys(k for k in places(present if given is None else given, present).tolist() if k >= 0))
    if left_out := sorted(set(range(len(present))) - set(order)):
        raise OptionError(f"The order given for column {name!r} leaves out {present[left_out[0]]!r}.")
    return order


def _link(
    rules: Rules, name: Name, categories: list[Category], order: list[int], clusters: int
) -> tuple[NDArray, list[tuple[int, int]], dict[int, int]]:
    """Each category's unit, the pairs of units to keep apart, and the assigned units' clusters."""
    import networkx as nx

    # A category that has no rows here still passes links on.
    words = categories + [c for c in dict.fromkeys(rules.named(name)) if places([c], categories)[0] < 0]
    together, differ = nx.empty_graph(len(words)), nx.Graph()
    for group in _of(rules.must_link, name):
        together.add_edges_from(pairwise(places(group, words).tolist()), why="must link")
    for group in _of(rules.cannot_link, name):
        differ.add_edges_from(combinations(places(group, words).tolist(), 2), why="cannot link")
    assigned = _of(rules.assign, name)
    if wrong := [cluster for cluster in assigned.values() if cluster not in range(clusters)]:
        raise OptionError(f"Column {name!r} has clusters 0 to {clusters - 1}, so none can be assigned to {wrong[0]!r}.")
    fixed = dict(zip(places(assigned, words).tolist(), map(int, assigned.values()), strict=True))
    for a, b in combinations(fixed, 2):
        if fixed[a] == fixed[b]:
            together.add_edge(a, b, why="is assigned with")
        else:
            differ.add_edge(a, b, why="is assigned apart from")
    for linked in list(nx.connected_components(together)):
        if len(linked) > 1 and (span := [at for at, k in enumerate(order) if k in linked]):
            between = [pair for pair in pairwise(order[span[0] : span[-1] + 1]) if not together.has_edge(*pair)]
            together.add_edges_from(between, why="is ordered beside")

    component = {k: min(linked) for linked in nx.connected_components(together) for k in linked}
    conflicts = nx.Graph((component[a], component[b], {"ends": (a, b)}) for a, b in differ.edges)
    if cycle := _impossible_cycle(conflicts, clusters):
        ends = [conflicts.edges[a, b]["ends"] for a, b in pairwise([*cycle, cycle[0]])]
        ends = [pair if component[pair[0]] == at else pair[::-1] for at, pair in zip(cycle, ends, strict=True)]
        limit = f" with {clusters} cluster{'s' * (clusters > 1)}" if len(cycle) > 1 else ""
        told = _told(ends, together, differ, words)
        raise OptionError(f"The rules of column {name!r} contradict each other{limit}: {told}.")

    roots = dict.fromkeys(component[k] for k in [*order, *range(len(categories))])
    number = {root: u for u, root in enumerate(roots)}
    return (
        np.array([number[component[k]] for k in range(len(categories))]),
        [(number[a], number[b]) for a, b in conflicts.edges if a in number and b in number],
        {number[component[k]]: cluster for k, cluster in fixed.items() if component[k] in number},
    )


def _impossible_cycle(conflicts: Any, clusters: int) -> list[int] | None:
    """Units to keep apart that no colouring satisfies: a loop, an odd cycle for two clusters, or a large clique."""
    import networkx as nx

    loops = [[a] for a, _ in nx.selfloop_edges(conflicts)]
    odd = [cycle for cycle in nx.cycle_basis(conflicts) if len(cycle) % 2 and clusters == 2]
    cliques = (clique for clique in nx.find_cliques(conflicts) if len(clique) > clusters)
    return next(iter(loops or odd or cliques), None)


def _told(ends: list[tuple[int, int]], together: Any, differ: Any, words: list[Category]) -> str:
    """A cycle in words: each pair of categories to keep apart, and the links that lead from it to the next pair."""
    import networkx as nx

    steps = []
    for (a, b), (following, _) in pairwise([*ends, ends[0]]):
        steps.append((differ.edges[a, b]["why"], b))
        steps += [(together.edges[u, v]["why"], v) for u, v in pairwise(nx.shortest_path(together, b, following))]
    return f"{words[ends[0][0]]!r} " + ", which ".join(f"{why} {words[k]!r}" for why, k in steps)
