"""A nearest-neighbours model in words. It has no coefficients to show."""

from typing import Any

from squarely.language import sentences, tr
from squarely.models.knn import Neighbors
from squarely.views.blocks import Block, Heading, Paragraph
from squarely.views.dispatch import summary
from squarely.views.summaries import classic
from squarely.views.summaries.linear import some


@summary.register
def knn(model: Neighbors, scores: Any = None, reading: bool = True) -> list[Block]:
    features = tr("Nearness is straight-line distance in {names}.", names=some(model.features))
    blocks: list[Block] = [Heading(method(model)), Paragraph(sentences(finding(model), features))]
    notes = [classic.units_note(model.standardize), classic.level_note(model)]
    if scores is None and not model.validation:
        notes.append(tr("A row is its own nearest neighbour, so cross-validate for a fair score."))
    return classic.document(model, blocks, notes, scores, reading)


def method(_: Neighbors) -> str:
    return tr("Nearest neighbours")


def finding(model: Neighbors) -> str:
    values = {"target": model.design.formula.target, "k": model.k}
    return sentences(
        tr("{target} is predicted by a vote of the {k:,} nearest rows.", **values)
        if model.schema.classes
        else tr("{target} is predicted by its mean in the {k:,} nearest rows.", **values),
        tr("Nearer rows count for more.") if model.weights == "distance" else "",
    )
