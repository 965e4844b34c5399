"""Model formulas, such as `log(price) ~ area * district`, read as data and never run as code."""

from squarely.formula.degree import with_degree
from squarely.formula.evaluation import evaluate
from squarely.formula.expressions import (
    Arithmetic,
    Call,
    Expression,
    Name,
    Negative,
    Number,
    names_in,
)
from squarely.formula.names import find_column, quote, suggest
from squarely.formula.parser import parse
from squarely.formula.terms import Factor, Formula, Term, factor_of, term_label

__all__ = [
    "Arithmetic",
    "Call",
    "Expression",
    "Factor",
    "Formula",
    "Name",
    "Negative",
    "Number",
    "Term",
    "evaluate",
    "factor_of",
    "find_column",
    "names_in",
    "parse",
    "quote",
    "suggest",
    "term_label",
    "with_degree",
]
