"""Classification scores in words and figures."""

from squarely.classification import ClassScores
from squarely.language import tr
from squarely.views.blocks import Block, Figures, Grid
from squarely.views.dispatch import summary
from squarely.views.summaries.linear import scored_on
from squarely.views.text import number

SHOWN = 12  # classes, past which a confusion matrix is too large to read


@summary.register
def scores(found: ClassScores) -> list[Block]:
    return [figures(found), *confusion(found), scored_on(found.n, found.dropped, found.weighted)]


def names() -> dict[str, str]:
    return {
        "accuracy": tr("accuracy"),
        "precision": tr("precision"),
        "recall": tr("recall"),
        "f1": "F1",
        "log_loss": tr("log loss"),
        "roc_auc": "ROC AUC",
    }


def figures(found: ClassScores) -> Figures:
    meanings = [
        tr(
            "the share predicted rightly; always guessing {label} gets {share}",
            label=found.majority,
            share=figure(found.baseline),
        ),
        tr("the share of a class's predictions that are right, averaged"),
        tr("the share of a class's rows that are found, averaged"),
        tr("the harmonic mean of precision and recall"),
        tr("how far off the probabilities are; 0 is perfect"),
        tr("how well the probabilities rank the rows; 0.5 is chance"),
    ]
    if (label := found.positive) is not None:
        meanings[1:3] = (
            tr("of the rows predicted as {label}, the share that are", label=label),
            tr("of the rows that are {label}, the share found", label=label),
        )
    each = zip(names().items(), meanings, strict=True)
    return Figures([(name, figure(getattr(found, key)), meaning) for (key, name), meaning in each])


def figure(score: float) -> str:
    """With enough digits that what is not perfect never reads as 1."""
    return number(score, 4 if not 0.9999 < score < 1 else 10)


def confusion(found: ClassScores) -> list[Block]:
    if len(found.classes) > SHOWN:
        return []
    labels = [str(each) for each in found.classes]
    counts = [
        [number(count) if found.weighted else f"{count:,}" for count in row]
        for row in found.confusion.tolist()
    ]
    rows = [[label, *row] for label, row in zip(labels, counts, strict=True)]
    return [Grid([tr("actual \\ predicted"), *labels], rows)]
