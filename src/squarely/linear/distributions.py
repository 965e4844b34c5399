"""Tails and quantiles. `scipy.special` is imported late, and the slow `scipy.stats` never."""

from numbers import Real
from typing import Any

from squarely.errors import OptionError


def t_tails(t: Any, df: Any) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(df, -abs(t))


def f_tail(f: Any, df_tested: Any, df_error: Any) -> Any:
    from scipy.special import fdtrc

    return fdtrc(df_tested, df_error, f)


def t_critical(level: float, df: float) -> float:
    """How many standard errors each side of an estimate an interval of this level reaches."""
    from scipy.special import stdtrit

    if not isinstance(level, Real) or not 0 < level < 1:
        raise OptionError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return -float(stdtrit(df, (1 - level) / 2))
