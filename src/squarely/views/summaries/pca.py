"""Principal components in words and figures."""

from squarely.language import tr
from squarely.models.pca import PCA
from squarely.views.blocks import Block, Grid, Heading
from squarely.views.dispatch import summary
from squarely.views.summaries import classic
from squarely.views.summaries.classic import percent
from squarely.views.text import number

_ROWS, _COLUMNS = 40, 6  # of a table, past which it is cut short


@summary.register
def pca(model: PCA, reading: bool = True) -> list[Block]:
    table = model.table()
    variances = {
        tr("component"): model.names[:_ROWS],
        tr("variance"): [number(each) for each in table["variance"][:_ROWS]],
        tr("share"): [percent(each) for each in table["share"][:_ROWS]],
        tr("cumulative"): [percent(each) for each in table["cumulative"][:_ROWS]],
    }
    weights = {
        name: [f"{round(each, 3) + 0.0:.3f}" for each in component[:_ROWS].tolist()]
        for name, component in zip(model.names[:_COLUMNS], model.components, strict=False)
    }
    cut = model.k > _COLUMNS or len(model.features) > _ROWS
    note = tr("This is only the start: table() and loadings() give all.") if cut else ""
    blocks: list[Block] = [
        Heading(tr("Principal components")),
        Grid.of(variances),
        Grid.of({tr("feature"): model.features[:_ROWS], **weights}, note),
    ]
    return classic.document(
        model, blocks, [finding(model), classic.units_note(model.standardize)], reading=reading
    )


def finding(model: PCA) -> str:
    if not model.deviations[0]:
        return tr("No feature varies, so there is nothing to explain.")
    return tr(
        "Components kept: {k:,} of {total:,}, with {share} of the variance.",
        k=model.k,
        total=len(model.deviations),
        share=percent(model.explained_variance_ratio.sum()),
    )
