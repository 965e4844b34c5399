"""A classifier's held-out scores, beside the training scores and the baseline."""

from squarely.language import tr
from squarely.models.holdout import ClassValidation
from squarely.views.blocks import Block, Grid, Heading
from squarely.views.dispatch import show, summary
from squarely.views.summaries.classification import confusion, figure, names
from squarely.views.summaries.validation import notes, title


@summary.register
def validation(found: ClassValidation) -> list[Block]:
    each = found.held_out, found.training, found.baseline
    rows = [[name, *(figure(getattr(s, key)) for s in each)] for key, name in names().items()]
    headings = ["", tr("held-out rows"), tr("training rows"), tr("held out, guessing the majority")]
    table = Grid(headings, [["n", *(f"{scores.n:,}" for scores in each)], *rows])
    weakness = ""
    if found.held_out.accuracy <= found.baseline.accuracy:
        weakness = tr("On new rows the model is right no more often than guessing the majority.")
    blocks: list[Block] = [
        Heading(title(found)),
        table,
        *confusion(found.held_out),
        notes(found, weakness),
    ]
    return blocks + (show("summary", found.within) if found.within else [])
