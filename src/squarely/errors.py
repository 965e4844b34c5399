"""Everything that Squarely raises or warns of. Each message gives a cause and a remedy."""


class SquarelyError(Exception):
    """The root of every error that Squarely raises on purpose."""


class DataError(SquarelyError, ValueError):
    """The data, or a file that holds it, cannot be used as it is."""


class DataTypeError(DataError, TypeError):
    """The data is of the wrong type, such as text or complex where real numbers belong."""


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


class SquarelyWarning(UserWarning):
    """The root of every warning that Squarely gives."""


class AliasWarning(SquarelyWarning):
    """A column repeats what earlier columns say, so it has no coefficient of its own."""
