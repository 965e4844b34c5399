"""The parts that the summary of every classic model has."""

from collections.abc import Sequence
from typing import Any

from squarely.formula import Name
from squarely.language import listed, sentences, tr
from squarely.models.base import Model, Supervised
from squarely.views.blocks import Block, Heading, Notes, Paragraph
from squarely.views.dispatch import show
from squarely.views.summaries.linear import read_note, row_count, scale_note
from squarely.views.text import number


def document(
    model: Model,
    blocks: Sequence[Block],
    notes: Sequence[str] = (),
    scores: Any = None,
    reading: bool = True,
) -> list[Block]:
    """A model's own blocks and notes; then its `scores` on the training rows, and held-out ones."""
    read = [read_note(model.notes)] if reading and model.notes else []
    whole = [*blocks, Notes([*filter(None, notes), *remarks(model), *read])]
    if isinstance(model, Supervised) and model.validation:
        return whole + show("summary", model.validation)  # type: ignore[no-any-return]
    if scores is None:
        return whole
    figures = [block for block in show("summary", scores) if not isinstance(block, Paragraph)]
    caution = tr("A model does best on its own rows. Cross-validate for a fair score.")
    return [*whole, Heading(tr("Scores on the training rows")), *figures, Paragraph(caution)]


def remarks(model: Model) -> list[str]:
    """What a reader must know to read any model rightly."""
    design = model.design
    found = [sentences(tr("{rows}.", rows=row_count(model.n)), dropped_note(model))]
    if isinstance(model, Supervised) and model.positive is not None:
        target = design.formula.target
        found.append(
            tr("The positive class of {target} is {label}.", target=target, label=model.positive)
        )
    if design.weights is not None:
        found.append(tr("The fit and its scores are weighted."))
    if design.task == "regression" and not isinstance(design.formula.target, Name):
        found.append(scale_note(model))  # type: ignore[arg-type]
    if times := [name for name in design.features if design.kinds.get(name) == "time"]:
        found.append(
            tr("Times ({names}) are in days; dates count from 1970-01-01 UTC.", names=listed(times))
        )
    return found


def dropped_note(model: Model) -> str:
    if not model.dropped:
        return ""
    missing = dict(model.missing)
    if model.gaps:  # a feature's gaps drop nothing
        needed = str(model.design.formula.target), model.design.weights or "weights"
        missing = {name: n for name, n in missing.items() if name in needed}
    causes = [tr("{name} is missing in {n:,}", name=name, n=n) for name, n in missing.items()]
    if model.design.weights is not None and model.dropped > max(missing.values(), default=0):
        causes.append(
            tr("and any others have a weight of 0") if causes else tr("their weight is 0")
        )
    counts = {"dropped": model.dropped, "rows": model.schema.rows}
    return tr("Dropped {dropped:,} of {rows:,} rows: {causes}.", **counts, causes=listed(causes))


def units_note(standardized: bool) -> str:
    if standardized:
        return tr("Each feature was standardised first, so its units make no difference.")
    return tr(
        "Features are in their own units, so large ones dominate. If units differ, standardise."
    )


def level_note(model: Model) -> str:
    if not model.design.categories:
        return ""
    return tr("Each level of a category is a feature of 0 or 1, which is never rescaled.")


def percent(share: float) -> str:
    """What is not the whole never reads as 100%."""
    return f"{number(100 * share, 4 if not 0.9999 < share < 1 - 1e-12 else 12)}%"
