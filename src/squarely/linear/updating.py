"""Add rows to a fit, or combine fits, from their sums alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from squarely import moments as sums
from squarely.design import Batch, Dataset, Design, bind_new
from squarely.design.dataset import check_usable
from squarely.design.pooling import Holders, common_design, common_levels, require_formula
from squarely.errors import DataError, DataTypeError, OptionError, SquarelyWarning, warn
from squarely.linear.aliasing import warn_of_aliases
from squarely.linear.least_squares import from_moments
from squarely.linear.result import Fit
from squarely.moments import Moments
from squarely.sources import is_table

_FORCE = "If that is meant, give --force (force=True)."


def update(fit: Fit, x: Any, y: Any = None, *, weights: Any = None, force: bool = False) -> Fit:
    """The fit of the old rows and these: `update(fit, table)`, or `update(fit, x, y)`.

    Args:
        weights: A column's name, or a value for each new row. A weighted fit needs them, and
            takes the column that it was fitted with if they are left out.
        force: Add even a file whose rows the fit already has.
    """
    if isinstance(x, str) and "~" in x and is_table(y):
        require_formula(fit.design, x)
    data = _new_rows(fit.design, x, y, weights)
    data.source.expect_one_pass()
    new = data.fold(Batch.moments, sums.merge, placed=False)
    holders = Holders()
    holders.add(fit.holds, "The model already holds the rows of")
    for name, fingerprint in () if force else data.source.files:
        if holder := holders.add([fingerprint], f"{name} has the same contents as"):
            raise DataError(
                f"{holder} {name}, so they would count twice. Nothing was added. "
                f"Leave the file out. {_FORCE}"
            )
    result = _pooled(fit.design, [fit.moments, new], [fit], data.source.holds)
    return replace(result, notes=data.source.notes)


def merge(
    fits: Iterable[Fit] | Mapping[Any, Fit], *, force: bool = False, names: Sequence[str] = ()
) -> Fit:
    """One fit of all the rows, from least-squares fits of one formula to parts of them.

    Args:
        fits: In any order. A mapping, such as `fit_groups` gives, stands for its values.
        force: Merge even fits that have a file in common.
        names: What messages call each fit.

    >>> from squarely import fit
    >>> merge([fit([1, 2], [3, 5]), fit([3, 4], [6, 9])]).slope
    1.9
    """
    if not isinstance(fits, Iterable) or isinstance(fits, str):
        raise DataTypeError("Give the fits as one list, as in merge([a, b]).")
    parts = list(fits.values() if isinstance(fits, Mapping) else fits)
    if not parts:
        raise OptionError("There are no fits to merge. Give at least one.")
    names = names or [f"fit {at}" for at in range(1, len(parts) + 1)]
    holders = Holders()
    for name, part in zip(names, parts, strict=True):
        require_least_squares(part, name)
        if not force and (first := holders.add(part.holds, name)):
            raise DataError(
                f"Both {first} and {name} hold the rows of one file, which would count twice. "
                f"Leave one out. {_FORCE}"
            )
    design = common_design([part.design for part in parts], names)
    return _pooled(design, [part.moments for part in parts], parts)


def require_least_squares(model: object, name: str) -> None:
    if not isinstance(model, Fit):
        raise DataTypeError(
            f"Only least-squares fits can be updated or merged, and {name} is a "
            f"{type(model).__name__}. Give what fit made, or what load read from its file."
        )


def _new_rows(design: Design, x: Any, y: Any, weights: Any) -> Dataset:
    if design.weights is None and weights is not None:
        raise OptionError(
            "The model has no weights, so its new rows can have none. Leave them out."
        )
    data = bind_new(design, x, y, target=True, weights=True if weights is None else weights)
    if design.weights is not None and data.reading.weights is None:
        column = f"a column {design.weights!r} in the data, or " if design.weights else ""
        raise OptionError(
            f"The model is weighted, so its new rows need weights too. Give {column}--weights "
            "(weights=)."
        )
    return data


def _pooled(
    design: Design, parts: list[Moments], fits: Sequence[Fit], more: tuple[str, ...] = ()
) -> Fit:
    total = reduce(sums.merge, common_levels(parts))
    check_usable(design, total)
    result = from_moments(design, total)
    _warn_of_losses(fits)
    warn_of_aliases(result)
    holds = {*more, *(fingerprint for fit in fits for fingerprint in fit.holds)}
    return replace(result, holds=tuple(sorted(holds)))


def _warn_of_losses(fits: Sequence[Fit]) -> None:
    kinds = sorted({fit.se for fit in fits} - {"classical"})
    lost = [f"{kind.replace('cluster', 'clustered')} standard errors" for kind in kinds]
    lost += ["held-out scores"] * any(fit.validation is not None for fit in fits)
    lost += ["scores that chose the degree"] * any(fit.degrees is not None for fit in fits)
    if lost:
        errors = " Its standard errors are classical." * bool(kinds)
        warn(
            SquarelyWarning(
                f"The new fit is without the {' and the '.join(lost)}, which need the old rows."
                f"{errors} To have them, fit all the rows again."
            )
        )
