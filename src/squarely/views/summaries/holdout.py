"""A classifier's held-out scores, beside the training scores and the baseline."""

from squarely.language import tr
from squarely.models.holdout import ClassValidation
from squarely.views.blocks import Block, Grid, Heading, Notes
from squarely.views.dispatch import show, summary
from squarely.views.summaries.classification import confusion, figure, names
from squarely.views.summaries.validation import _title


@summary.register
def validation(found: ClassValidation) -> list[Block]:
    each = found.held_out, found.training, found.baseline
    rows = [[name, *(figure(getattr(s, key)) for s in each)] for key, name in names().items()]
    headings = ["", tr("held-out rows"), tr("training rows"), tr("held out, guessing the majority")]
    table = Grid(headings, [["n", *(f"{scores.n:,}" for scores in each)], *rows])
    notes = []
    if found.method == "test":
        notes.append(tr("The model is fitted to the training rows alone."))
    if found.held_out.accuracy <= found.baseline.accuracy:
        notes.append(tr("On new rows the model is right no more often than guessing the majority."))
    if found.unseen:
        notes.append(
            tr(
                "Held-out rows left out, for a level or value that no training row has: {n:,}.",
                n=found.unseen,
            )
        )
    title = Heading(_title(found))  # type: ignore[arg-type]
    blocks: list[Block] = [title, table, *confusion(found.held_out), Notes(notes)]
    return blocks + (show("summary", found.within) if found.within else [])
