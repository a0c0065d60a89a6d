"""Models and results as text and as HTML for notebooks."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from .names import label
from .terms import LINEAR, QUADRATIC, unpack

if TYPE_CHECKING:
    from .constraint import Constraint
    from .expression import Expression
    from .model import Model
    from .result import Summary

_TERMS, _LINES = 6, 20


def _formula(scalar: Expression, constant: bool = True) -> str:
    columns = scalar.scope[0] if scalar.scope else []
    terms, total = [], 0
    for source, block in scalar.blocks.items():
        block = block.collected()
        total += len(block.index)
        for index, value in zip(block.index[:_TERMS], block.values, strict=False):
            if source == QUADRATIC:
                first, second = (label(columns, column) for column in unpack(index))
                name = f"{first}^2" if first == second else f"{first} {second}"
            else:
                name = label(columns, index) if source == LINEAR else "maximum(...)"
            terms.append(f"{'-' if value < 0 else '+'} {'' if abs(value) == 1 else f'{abs(value):g} '}{name}")
    terms = terms[:_TERMS] + ([f"+ ... ({total:,} terms)"] if total > _TERMS else [])
    if constant and scalar.constant:
        terms.append(f"{'-' if scalar.constant < 0 else '+'} {abs(scalar.constant):g}")
    return " ".join(terms).removeprefix("+ ") or "0"


def _first(array: Expression) -> Expression:
    return array[(0,) * array.ndim] if array.shape else array


def expression_text(array: Expression) -> str:
    if not array.shape:
        return _formula(array)
    return f"<expression of shape {array.shape}" + (f": {_formula(_first(array))}, ...>" if array.size else ">")


def _first_row(constraint: Constraint) -> str:
    if not constraint.body.size:
        return ""
    body, relation = _formula(_first(constraint.body), constant=False), constraint.relation
    lower, upper = (f"{np.ravel(side)[0] + 0.0:g}" for side in (constraint.lower, constraint.upper))
    row = (
        f"{lower} <= {body} <= {upper}"
        if relation == "between"
        else f"{body} {relation} {upper if relation == '<=' else lower}"
    )
    when = "" if constraint.when is None else f" when {_formula(_first(constraint.when))}"
    return row + when + (", ..." if constraint.body.size > 1 else "")


def constraint_text(constraint: Constraint) -> str:
    return (
        f"<constraint of shape {constraint.shape}: {_first_row(constraint)}>"
        if constraint.shape
        else _first_row(constraint)
    )


def _model_parts(model: Model) -> tuple[str, dict[str, list[tuple[str, ...]]]]:
    def shape(array: Any) -> str:
        return " x ".join(map(str, array.shape)) or "1"

    def domain(name: str) -> str:
        lower, upper, kind = model.domains[name]
        return f"{kind} in [{np.min(lower, initial=np.inf):g}, {np.max(upper, initial=-np.inf):g}]"

    def listed(entries: Any, describe: Any) -> list[tuple[str, ...]]:
        lines: list[tuple[str, ...]] = [
            (name, shape(entry), describe(name, entry)) for name, entry in islice(entries.items(), _LINES)
        ]
        return lines + ([(f"and {len(entries) - _LINES:,} more", "", "")] if len(entries) > _LINES else [])

    columns = sum(variable.size for variable in model.variables.values())
    rows = sum(constraint.body.size for constraint in model.constraints.values())
    title = f"Model{f' {model.name!r}' if model.name else ''} (variables: {columns:,}, constraints: {rows:,})"
    return title, {
        model.sense: [(_formula(model.objective),)],
        "variables": listed(model.variables, lambda name, _: domain(name)),
        "constraints": listed(model.constraints, lambda _, constraint: _first_row(constraint)),
    }


def _summary_parts(summary: Summary) -> tuple[str, dict[str, list[tuple[str, ...]]]]:
    lines = {
        "problem": getattr(summary, "problem", ""),
        "objective": "no solution" if summary.objective is None else f"{summary.objective:.10g}",
        "bound": f"{summary.bound:.10g}",
        "gap": f"{summary.gap:.2g}",
        "solver": summary.solver,
        "route": ", ".join(summary.route),
        "seconds": ", ".join(f"{step} {seconds:.3f}" for step, seconds in summary.timings.items()),
        "message": "" if summary.status == "optimal" else summary.message,
    }
    return f"{type(summary).__name__}: {summary.status}", {"": [line for line in lines.items() if line[1]]}


def _text(title: str, sections: dict[str, list[tuple[str, ...]]]) -> str:
    lines = [title]
    for heading, rows in sections.items():
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [heading] if heading and rows else []
        lines += [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
    return "\n".join(lines)


def _html(title: str, sections: dict[str, list[tuple[str, ...]]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        span = ' colspan="3"' if len(cells) == 1 else ""
        return "<tr>" + "".join(f'<{tag}{span} style="text-align:left">{escape(c)}</{tag}>' for c in cells) + "</tr>"

    body = ""
    for heading, rows in sections.items():
        body += (row([heading], "th") if heading and rows else "") + "".join(row(cells, "td") for cells in rows)
    return f"<table>{row([title], 'th')}{body}</table>"


def model_text(model: Model) -> str:
    return _text(*_model_parts(model))


def model_html(model: Model) -> str:
    return _html(*_model_parts(model))


def summary_text(summary: Summary) -> str:
    return _text(*_summary_parts(summary))


def summary_html(summary: Summary) -> str:
    return _html(*_summary_parts(summary))
