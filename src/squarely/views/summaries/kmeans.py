"""Clusters in words and figures."""

import math

from squarely.language import sentences, tr
from squarely.models.kmeans.result import ClusterScores, KMeans
from squarely.views.blocks import Block, Figures, Grid, Heading, Paragraph
from squarely.views.dispatch import summary
from squarely.views.summaries import classic
from squarely.views.summaries.linear import row_count
from squarely.views.text import number

_CLUSTERS, _FEATURES = 40, 12  # past which the table is cut short


@summary.register
def kmeans(model: KMeans, reading: bool = True) -> list[Block]:
    headings = [tr("cluster"), tr("rows"), *model.features[:_FEATURES]]
    # What rounding leaves of 0 would read as a figure.
    centres = model.centers * (abs(model.centers) > 1e-15 * abs(model.centers).max(0))
    digits = _digits(model)
    rows = [
        [str(at), f"{model.sizes[at]:,}", *(number(each, digits) for each in centre[:_FEATURES])]
        for at, centre in enumerate(centres[:_CLUSTERS])
    ]
    cut = model.k > _CLUSTERS or len(model.features) > _FEATURES
    note = sentences(
        tr("Each line is a cluster's centre, in the data's units."),
        tr("This is only the start: centers or --json gives all.") if cut else "",
    )
    blocks: list[Block] = [
        Heading(method(model)),
        Paragraph(finding(model)),
        Grid(headings, rows, note),
        _inertia(model.inertia),
    ]
    notes = [classic.units_note(model.standardize), classic.level_note(model), _search(model)]
    return classic.document(model, blocks, notes, reading=reading)


@summary.register
def scores(found: ClusterScores) -> list[Block]:
    sizes = {
        tr("cluster"): [str(at) for at in range(len(found.sizes))],
        tr("rows"): [f"{size:,}" for size in found.sizes],
    }
    return [
        _inertia(found.inertia),
        Grid.of(sizes),
        Paragraph(tr("Scored on {rows}.", rows=row_count(found.n))),
    ]


def method(_: KMeans) -> str:
    return tr("k-means clustering")


def finding(model: KMeans) -> str:
    if math.isnan(model.explained):
        return tr("No feature varies, so there is nothing to explain.")
    share = classic.percent(model.explained)
    return tr(
        "With k = {k:,}, the clusters account for {share} of the variance.", k=model.k, share=share
    )


def _inertia(value: float) -> Block:
    return Figures(
        [(tr("Inertia"), number(value), tr("the sum of squared distances to the centres"))]
    )


def _digits(model: KMeans) -> int:
    """Enough to tell apart centres that are far from the origin."""
    spans = model.centers.max(0) - model.centers.min(0)
    ratio = (abs(model.centers).max(0)[spans > 0] / spans[spans > 0]).max(initial=1.0)
    return min(15, 4 + int(math.log10(ratio)))


def _search(model: KMeans) -> str:
    return sentences(
        tr("Starts tried: {count:,}, with the seed {seed}.", count=model.restarts, seed=model.seed)
        if model.restarts
        else tr("The starting centres were given."),
        "" if model.converged else tr("It had not settled by step {step:,}.", step=model.steps),
    )
