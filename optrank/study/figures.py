"""A ranking's figures, the same on the page and in a paper."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from optrank.plots import display
from optrank.study import statistics
from optrank.study.rankings import Ranking
from optrank.study.results import Steps

# Okabe and Ito's colours, with dashes that also tell the lines apart in print.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888"]
DASHES = ["-", "--", "-.", ":"]
MOST_ROWS = 30
STYLE: Any = display.STYLE | {
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}


def times(axes: Axes, ranking: Ranking) -> None:
    """Shifted geometric mean time, with its 95% bootstrap interval. Left is better."""
    table = ranking.summary.head(MOST_ROWS)
    places = np.arange(len(table))
    colours = (COLOURS + COLOURS[-1:] * MOST_ROWS)[: len(table)]
    axes.hlines(places, table["time_low"], table["time_high"], color=colours, linewidth=2, alpha=0.6)
    axes.scatter(table["time"], places, color=colours, zorder=3)
    axes.set_yticks(places, [_short(name) for name in table.index])
    axes.set(xlabel="seconds", ylim=(len(table) - 0.4, -0.6))
    ends = table[["time", "time_low", "time_high"]].to_numpy()
    _log_scale(axes, np.nanmin(ends) / 1.5, np.nanmax(ends) * 1.5)


def profile(axes: Axes, ranking: Ranking) -> None:
    """Performance profile: the share of runs solved within a factor of the fastest. Higher is better."""
    table = ranking.times[ranking.summary.index].to_numpy()
    ratios = statistics.performance_ratios(table)[:, : len(COLOURS)]
    corners = np.unique(np.append(ratios[np.isfinite(ratios)], 1))
    if len(corners) > 500:
        corners = np.geomspace(1, corners[-1], 500)
    factors = np.append(corners, max(2, corners[-1] ** 1.1))
    _curves(axes, ranking, factors, list(statistics.performance_profile(table, factors).T))
    axes.set(xlabel="time over the fastest", ylabel="solved")


def gap(axes: Axes, ranking: Ranking) -> None:
    """Mean gap between objective and bound over time, at most 100% a run. Lower is better."""
    names = ranking.summary.index[: len(COLOURS)]
    runs = ranking.runs[ranking.runs["contender"].isin(names)]
    seconds = runs["seconds"]
    last = 1.5 * np.nanmax([seconds.max(), 0.01])
    grid = np.geomspace(np.nanmin([seconds[seconds > 0].quantile(0.05) / 3, last / 30]), last, 300)
    curves = []
    for name in names:
        own = runs[runs["contender"] == name]
        steps = Steps.of(own)
        gaps = np.abs(steps.objective - steps.bound) / np.maximum(1, np.abs(steps.objective))
        # Only a run that ended with a verified point, and was not flagged, is believed on its way there.
        believed = (own["objective"].notna() & ~own["flagged"]).to_numpy()[steps.run]
        gaps = np.where(believed, np.fmin(gaps, 1), 1)
        gaps[own["solved"].to_numpy()[steps.run] & (np.diff(steps.run, append=-1) != 0)] = 0
        curves.append(statistics.mean_over_time(steps.run, steps.seconds, gaps, len(own), grid))
    _curves(axes, ranking, grid, curves)
    axes.set(xlabel="seconds", ylabel="gap")


FIGURES: dict[str, Callable[[Axes, Ranking], None]] = {"times": times, "profile": profile, "gap": gap}


def _curves(axes: Axes, ranking: Ranking, x: np.ndarray, curves: list[np.ndarray]) -> None:
    lines = [
        axes.step(x, curve, where="post", color=colour, linestyle=DASHES[number % len(DASHES)], linewidth=1.6)[0]
        for number, (curve, colour) in enumerate(zip(curves, COLOURS, strict=False))
    ]
    names = [_short(name) for name in ranking.summary.index[: len(lines)]]
    title = f"the best {len(lines)} of {len(ranking.summary)}" if len(lines) < len(ranking.summary) else None
    axes.legend(lines, names, title=title, loc="center left", bbox_to_anchor=(1, 0.5), alignment="left")
    axes.set_ylim(-0.02, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _log_scale(axes, x[0], x[-1])


def _log_scale(axes: Axes, left: float, right: float) -> None:
    axes.set(xlim=(left, right), xscale="log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right / left < 300 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 40 else f"{name[:22]}…{name[-17:]}"


def draw(name: str, ranking: Ranking, formats: list[str]) -> dict[str, bytes]:
    """A figure's file content, by format."""
    height = 0.8 + 0.22 * min(len(ranking.summary), MOST_ROWS) if name == "times" else 2.8
    with rc_context(STYLE):
        figure = Figure(figsize=(6.5, height), layout="constrained")
        FIGURES[name](figure.add_subplot(), ranking)
        files = {kind: BytesIO() for kind in formats}
        for kind, file in files.items():
            figure.savefig(file, format=kind)
            figure.set_layout_engine("none")
    return {kind: file.getvalue() for kind, file in files.items()}
