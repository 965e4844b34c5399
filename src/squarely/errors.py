"""Everything that Squarely raises or warns of. Each message gives a cause and a remedy."""

import sys
import warnings


class SquarelyError(Exception):
    """The root of every error that Squarely raises on purpose."""


class DataError(SquarelyError, ValueError):
    """The data, or a file that holds it, cannot be used as it is."""


class DataTypeError(DataError, TypeError):
    """The data is of the wrong type, such as text or complex where real numbers belong."""


class SeparationError(DataError):
    """The features split the classes, so logistic regression has no finite coefficients."""


class MissingFileError(DataError, FileNotFoundError):
    """A path or a pattern names no file."""


class FormulaError(SquarelyError, ValueError):
    """A formula is malformed, or names a column that the data lacks."""


class OptionError(SquarelyError, ValueError):
    """An argument is out of range, or at odds with another."""


class LimitError(SquarelyError, ValueError):
    """The input is past one of the limits in `squarely.limits`."""


class ModelFileError(SquarelyError, ValueError):
    """A model file is damaged, or comes from a newer release."""


class DivergenceError(SquarelyError, ValueError):
    """Gradient descent's steps are so long that the loss grows."""


class MissingExtraError(SquarelyError, ImportError):
    """An optional dependency is not installed."""

    @classmethod
    def of(cls, extra: str, requirement: str) -> "MissingExtraError":
        return cls(
            f'This needs the {extra} extra. Run: pip install "{requirement}"; or in a checkout of '
            f'Squarely: pip install ".[{extra}]"'
        )


class ClusterError(SquarelyError, ConnectionError):
    """A scheduler cannot be reached, or its workers cannot do the work."""


class SquarelyWarning(UserWarning):
    """The root of every warning that Squarely gives."""


class AliasWarning(SquarelyWarning):
    """A column repeats what earlier columns say, so it has no coefficient of its own."""


class ConvergenceWarning(SquarelyWarning):
    """An iteration ran out of steps before it settled."""


class ExtrapolationWarning(SquarelyWarning):
    """A prediction is for values beyond those that the model was fitted on."""


def warn(warning: SquarelyWarning) -> None:
    """Give a warning as from the line of the user's code that called us."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("squarely."):
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)
