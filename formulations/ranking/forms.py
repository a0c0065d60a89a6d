"""The ranking LP, written three ways."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optrank.errors import DataError, OptionError, TooLargeError, unknown
from optrank.formulations.base import Formulation
from optrank.formulations.ranking.kernels import Kernel
from optrank.formulations.ranking.problem import REDUCED, RankingProblem, check_points
from optrank.model import Model, Result

if TYPE_CHECKING:
    from optrank.ranking import LocalClustering

# Peak memory of a solve, over the model and the own copies of a solver that works on arrays.
BYTES_AN_ENTRY, BYTES_A_PAIR = 130, 1500


class RankingLP(Formulation[NDArray]):
    """A model of the ranking LP. Its solution is `α`, with an entry for each point.

    Attributes
    ----------
    model : Model
    data : RankingProblem
        The points, labels, weights, `C` and kernel; `data.objective(alpha)` and `data.scores(alpha)` judge any `α`.
    """

    form: ClassVar[str]

    def __init__(self, data: RankingProblem) -> None:
        self.check_memory(data)
        self.data, self.problem = data, data.name
        self.model = Model(f"{data.name} ({self.form})")
        self.model.needs_duals = True
        self.write(self.model, data.columns(), data.positive, data.negative, data.penalties())

    @abstractmethod
    def write(self, m: Model, G: NDArray, P: NDArray, N: NDArray, penalty: NDArray) -> None:
        """Fill the model, given ``G_il = y_l k(x_i, x_l)``, the two classes and ``penalty_ij = C w_i w_j``."""

    @staticmethod
    @abstractmethod
    def entries(points: int, pairs: int) -> int:
        """The number of coefficients in the model's rows."""

    def read(self, result: Result) -> NDArray:
        """`α`, without the traces that an interior-point solver leaves on every point."""
        return self.data.pruned(np.maximum(self.alpha(result), 0), 2e-7)

    def alpha(self, result: Result) -> NDArray:
        """`α` as the solver left it."""
        return result["alpha"]

    def multipliers(self, result: Result) -> NDArray:
        """`λ`, with a row for each positive and a column for each negative."""
        return result.dual("pairs")

    def bound(self, result: Result) -> float:
        """The lower bound that the result's `λ` proves for the unedited problem."""
        return self.data.bound(self.data.flows(np.clip(self.multipliers(result), 0, self.data.penalties())))

    def start(self, solution: NDArray) -> Mapping[str, ArrayLike]:
        alpha = np.asarray(solution, float)
        if alpha.shape != (len(self.data),):
            raise DataError(f"alpha must have an entry for each of {len(self.data)} points, not shape {alpha.shape}.")
        s = self.data.scores(alpha)
        return self.values(alpha, s, np.maximum(1 - s[self.data.positive, None] + s[self.data.negative], 0))

    def values(self, alpha: NDArray, s: NDArray, z: NDArray) -> Mapping[str, ArrayLike]:
        """The model's variables at `α`, given its scores and shortfalls."""
        return {name: value for name, value in {"alpha": alpha, "s": s, "z": z}.items() if name in self.model}

    @classmethod
    def memory(cls, data: RankingProblem) -> int:
        """About the bytes that building and solving take."""
        pairs = len(data.positive) * len(data.negative)
        return BYTES_AN_ENTRY * cls.entries(len(data), pairs) + BYTES_A_PAIR * pairs

    @classmethod
    def check_memory(cls, data: RankingProblem, factor: float = 1) -> None:
        """Refuse a model that would not fit, on a solver that takes `factor` times the usual memory."""
        from psutil import virtual_memory

        if (needed := factor * cls.memory(data)) > (free := virtual_memory().available):
            smaller = f"the {Dual.form!r} form, or " if factor * Dual.memory(data) <= free else ""
            raise TooLargeError(
                f"The {cls.form!r} form on {len(data):,} points needs about {needed / 1e9:,.1f} GB, and "
                f"{free / 1e9:,.1f} GB are free. Use {smaller}LPRanker's method 'generate', which lists no pairs."
            )


class Literal(RankingLP):
    """As the paper prints it. Variables `alpha` and `z`; rows `pairs`."""

    form = "literal"

    def write(self, m: Model, G: NDArray, P: NDArray, N: NDArray, penalty: NDArray) -> None:
        alpha = m.variable("alpha", len(G), lower=0)
        z = m.variable("z", penalty.shape, lower=0)
        differences = (G[P, None] - G[N]).reshape(-1, len(G))
        m.constrain("pairs", (differences @ alpha).reshape(z.shape) + z >= 1)
        m.minimize(alpha.sum() + (penalty * z).sum())

    @staticmethod
    def entries(points: int, pairs: int) -> int:
        return pairs * (points + 1)


class Lifted(RankingLP):
    """With the scores as variables. Variables `alpha`, `s` and `z`; rows `scores` and `pairs`."""

    form = "lifted"

    def write(self, m: Model, G: NDArray, P: NDArray, N: NDArray, penalty: NDArray) -> None:
        alpha = m.variable("alpha", len(G), lower=0)
        s = m.variable("s", len(G))
        z = m.variable("z", penalty.shape, lower=0)
        m.constrain("scores", G @ alpha - s == 0)
        m.constrain("pairs", s[P, None] - s[N] + z >= 1)
        m.minimize(alpha.sum() + (penalty * z).sum())

    @staticmethod
    def entries(points: int, pairs: int) -> int:
        return points * (points + 1) + 3 * pairs


class Dual(RankingLP):
    """The dual. Variables `lambda` and `u`; rows `positives`, `negatives` and `prices`, whose duals are `α`."""

    form = "dual"

    def write(self, m: Model, G: NDArray, P: NDArray, N: NDArray, penalty: NDArray) -> None:
        lam = m.variable("lambda", penalty.shape, lower=0, upper=penalty)
        u = m.variable("u", len(G))
        m.constrain("positives", u[P] - lam.sum(axis=1) == 0)
        m.constrain("negatives", u[N] + lam.sum(axis=0) == 0)
        m.constrain("prices", G.T @ u <= 1)
        m.maximize(lam.sum())

    @staticmethod
    def entries(points: int, pairs: int) -> int:
        return points * (points + 1) + 2 * pairs

    def alpha(self, result: Result) -> NDArray:
        return result.dual("prices")

    def multipliers(self, result: Result) -> NDArray:
        return result["lambda"]

    def values(self, alpha: NDArray, s: NDArray, z: NDArray) -> Mapping[str, ArrayLike]:
        lam = self.data.penalties() * (z > 0)
        lam /= max(1, (self.data.flows(lam) @ self.data.columns()).max())
        return {"lambda": lam, "u": self.data.flows(lam)}


FORMS: dict[str, type[RankingLP]] = {form.form: form for form in (Literal, Lifted, Dual)}


def ranking_lp(
    X: ArrayLike,
    y: ArrayLike,
    C: float = 1.0,
    gamma: float = 0.01,
    form: str = "dual",
    *,
    kernel: Any = "rbf",
    sample_weight: ArrayLike | None = None,
) -> RankingLP:
    """The LP of Ataman and Street, which scores the positive rows above the negative ones.

    ::

        min  Σ α_l + C Σ w_i w_j z_ij
        s.t. f(x_i) - f(x_j) ≥ 1 - z_ij   for i positive and j negative;   α, z ≥ 0;   f(x) = Σ y_l α_l k(x, x_l)

    Parameters
    ----------
    X : array of shape (n, features)
        Numbers, taken as they are: scale them first.
    y : array of shape (n,)
        Two labels. The greater is the positive class.
    C : float
        The cost of a pair's shortfall.
    gamma : float
        The kernel's `γ`.
    form : {"dual", "lifted", "literal"}
        "literal" has the variables `alpha` and `z` and the rows `pairs`. "lifted" adds the scores `s` and the rows
        `scores`. "dual" has the variables `lambda` and `u` and the rows `positives`, `negatives` and `prices`.
    kernel : {"rbf", "linear", "poly"}, callable or Kernel
    sample_weight : array of shape (n,), optional
        The weights `w`, all positive.

    Returns
    -------
    RankingLP
        Its `read` gives `α`, with an entry for each row of `X`.

    Raises
    ------
    TooLargeError
        If the model would not fit in memory.
    """
    return _form(form)(RankingProblem(*check_points(X, y, sample_weight), C, _kernel(kernel, gamma)))


def reduced_lp(
    clustering: "LocalClustering", C: float = 1.0, gamma: float = 0.01, form: str = "dual", *, kernel: Any = "rbf"
) -> RankingLP:
    """The ranking LP on the weighted centres of a clustering. It approximates the full LP, and is no bound on it.

    Parameters
    ----------
    clustering : LocalClustering
        From `optrank.local_clustering`.
    C, gamma, form, kernel
        As in `ranking_lp`.

    Returns
    -------
    RankingLP
        Its `read` gives `α`, with an entry for each centre.
    """
    if not hasattr(clustering, "centres"):
        raise DataError(f"reduced_lp takes the result of local_clustering(X, y), not this {type(clustering).__name__}.")
    centres = clustering.centres, clustering.signs, clustering.weights
    return _form(form)(RankingProblem(*centres, C, _kernel(kernel, gamma), REDUCED))


def _form(name: str) -> type[RankingLP]:
    if name not in FORMS:
        raise OptionError(unknown("form", name, FORMS))
    return FORMS[name]


def _kernel(kernel: Any, gamma: float) -> Kernel:
    return kernel if isinstance(kernel, Kernel) else Kernel(kernel, gamma)
