"""The `save` method of the estimators."""

from os import PathLike


class Savable:
    """Gives an estimator `save`, which `optrank.load` reverses."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write this fitted estimator as versioned JSON, which `optrank.load` reads.

        Parameters
        ----------
        path : str or path
            The file to write. If saving fails, a file already there is left as it was.
        """
        from optrank.saved import save  # deferred, since that package knows every estimator

        save(self, path)
