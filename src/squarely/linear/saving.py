"""A least-squares fit as JSON values. Only its sums are read back; the rest follows from them."""

from typing import TYPE_CHECKING, Any

from squarely.design import Coding
from squarely.design.fitted import decode_split, encode_split
from squarely.design.saving import (
    decode_design,
    decode_moments,
    encode_design,
    encode_moments,
    nullable,
    numbers,
)
from squarely.linear.estimate import Sandwich
from squarely.linear.robust import NEED_LEVERAGE, kind_of_errors
from squarely.modelfile import Json
from squarely.moments.solution import aligned, solve

if TYPE_CHECKING:
    from squarely.linear.result import Fit


def encode(fit: "Fit") -> Json:
    errors = fit.sandwich and {
        "kind": fit.sandwich.kind,
        "clusters": fit.sandwich.clusters,
        "meat": fit.sandwich.meat.tolist(),
        "blind": None if fit.sandwich.blind is None else fit.sandwich.blind.tolist(),
    }
    return {
        "design": encode_design(fit.design),
        "terms": fit.terms,
        "coef": nullable(fit.coef),
        "std_err": nullable(fit.std_err),
        "moments": encode_moments(fit.moments),
        "errors": errors,
        "holds": list(fit.holds),
        "cluster_columns": list(fit.cluster_columns),
        "split": fit.split and encode_split(fit.split),
    }


def decode(saved: Json) -> dict[str, Any]:
    """The fields of a `Fit`."""
    design = decode_design(saved["design"])
    moments = decode_moments(saved["moments"], design.layout)
    coding, sandwich = Coding.of(design, moments), None
    if errors := saved["errors"]:
        size, clusters = len(coding.terms), int(errors["clusters"])
        blind = errors["blind"] and numbers(errors["blind"], 2, size, size)
        kind = kind_of_errors(errors["kind"], bool(clusters))
        sandwich = Sandwich(kind, numbers(errors["meat"], 2, size, size), blind, clusters)
    precise = bool(sandwich and sandwich.kind in NEED_LEVERAGE)
    solution = solve(moments, coding.basis, precise)
    kept = [each is not None for each in saved["coef"]]
    if solution.basis is not coding.basis and kept != list(solution.pivots[coding.basis.place] > 0):
        # The file was solved with fewer shifts, and its errors are for the columns that it kept.
        solution = solve(aligned(moments, coding.basis), coding.basis, precise)
    return {
        "coding": coding,
        "moments": moments,
        "solution": solution,
        "sandwich": sandwich,
        "holds": _texts(saved["holds"], "fingerprints"),
        "cluster_columns": _texts(saved.get("cluster_columns", []), "cluster columns"),
        "split": decode_split(saved.get("split")),
    }


def _texts(saved: Any, what: str) -> tuple[str, ...]:
    if not isinstance(saved, list) or not all(isinstance(each, str) for each in saved):
        raise ValueError(f"its {what} are not a list of text")
    return tuple(saved)
