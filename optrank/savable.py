"""How a fitted estimator leaves Python: into a file, and onto a notebook's page."""

from html import escape
from os import PathLike
from typing import Any


class Savable:
    """Gives an estimator `save`, which `optrank.load` reverses. List it before `BaseEstimator`."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write this fitted estimator as versioned JSON, which `optrank.load` reads.

        Parameters
        ----------
        path : str or path
            The file to write. If saving fails, a file already there is left as it was.
        """
        from optrank.saved import save  # deferred, since that package knows every estimator

        save(self, path)

    def _repr_mimebundle_(self: Any, **options: Any) -> dict[str, str]:
        """scikit-learn's diagram, and below it what was learned and how well it is proven."""
        bundle = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        if "text/html" in bundle and hasattr(self, "result_"):
            learned = self.summary() if hasattr(self, "summary") else f"{len(self.alpha_):,} ranking vectors"
            bundle["text/html"] += f"<pre>{escape(learned)}</pre>{self.result_._repr_html_()}"
        return bundle
