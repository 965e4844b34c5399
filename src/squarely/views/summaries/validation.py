"""Held-out scores, beside the training scores and the baseline."""

from typing import Any

from squarely.language import tr
from squarely.linear.validation import HeldOut, Validation
from squarely.views.blocks import Block, Grid, Heading, Notes
from squarely.views.dispatch import summary
from squarely.views.summaries.linear import r2_figure
from squarely.views.text import number


@summary.register
def validation(found: Validation) -> list[Block]:
    each = found.held_out, found.training, found.baseline
    table = Grid.of(
        {
            "": [tr("held-out rows"), tr("training rows"), tr("held out, guessing the mean")],
            "n": [f"{scores.n:,}" for scores in each],
            "MSE": [number(scores.mse) for scores in each],
            "RMSE": [number(scores.rmse) for scores in each],
            "MAE": [number(scores.mae) for scores in each],
            "R²": [r2_figure(scores.r2) for scores in each],
        }
    )
    weakness = ""
    if found.rmse >= found.baseline.rmse:
        weakness = tr("On new rows the model does no better than guessing the mean.")
    blocks: list[Block] = [Heading(title(found)), table, notes(found, weakness)]
    return blocks + (validation(found.within) if found.within else [])


def title(found: HeldOut[Any]) -> str:
    if found.folds:
        return tr(
            "Cross-validation in {k} folds (seed {seed})", k=len(found.folds), seed=found.seed
        )
    if found.method == "test":
        return tr("Test set (seed {seed})", seed=found.seed)
    return tr("Leave-one-out cross-validation")


def notes(found: HeldOut[Any], weakness: str) -> Notes:
    """`weakness` says that the model does not beat its baseline, or is empty."""
    alone = tr("The model is fitted to the training rows alone.") if found.method == "test" else ""
    unseen = ""
    if found.unseen:
        unseen = tr(
            "Held-out rows left out, for a level or value that no training row has: {n:,}.",
            n=found.unseen,
        )
    return Notes([note for note in (alone, weakness, unseen) if note])
