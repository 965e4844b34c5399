"""The body of every classic model's command: fit, write what was asked for, and show."""

from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Annotated, Any

from typer import Option

from squarely.cli.formulas import require_formula
from squarely.cli.outputs import Outputs
from squarely.cli.reading import Reader, with_options
from squarely.cli.running import say, show, show_json

Task = Annotated[
    str | None,
    Option(metavar="KIND", help="classification or regression, if the target could be either."),
]
Columns = Annotated[
    str | None,
    Option(metavar="TERMS", help='Such as "a,b", "log(a) + b" or ". - id". Default: all numbers.'),
]


@dataclass(frozen=True)
class Holdout:
    """How to score a model on rows that it has not seen."""

    test_size: Annotated[
        float | None, Option(metavar="SHARE", help="Hold out rows to score on, such as 0.2.")
    ] = None
    cv: Annotated[int | None, Option(metavar="K", help="Cross-validate in K folds.")] = None
    seed: Annotated[int, Option(metavar="N", help="Decides which rows are held out.")] = 0


with_holdout = with_options(Holdout, "holdout")


def supervised(
    kind: str,
    formula: str,
    files: list[str] | None,
    holdout: Holdout,
    outputs: Outputs,
    reader: Reader,
    shown: dict[str, Any] | None = None,
    /,
    **options: Any,
) -> None:
    """`options` are for the model's function, and `shown` for its summary."""
    require_formula(kind, formula, files, reader)
    with reader.open(files, outputs.paths) as source:
        model = _function(kind)(formula, source, **options, **asdict(holdout))
        data, scores = model.fitted_rows(source), model.validation and model.validation.training
        if not scores and not model.remembers:
            scores = model.score_on(data)
        outputs.write(model, data)
    _show(model, outputs, shown or {}, scores=scores)


def unsupervised(
    kind: str,
    files: list[str] | None,
    columns: str | None,
    outputs: Outputs,
    reader: Reader,
    **options: Any,
) -> None:
    from squarely.models.tasks import left_out

    with reader.open(files, outputs.paths) as source:
        model = _function(kind)(source, columns=columns, **options)
        outputs.write(model, data := model.fitted_rows(source))
    if columns is None and (others := left_out(data)):
        from squarely.views.summaries.linear import some

        say(f"Note: left out, for not being numbers: {some(others)}. --columns chooses others.")
    _show(model, outputs, {})


def _function(kind: str) -> Any:
    return getattr(import_module(f"squarely.models.{kind}"), kind)


def _show(model: Any, outputs: Outputs, shown: dict[str, Any], **more: Any) -> None:
    from squarely.views.summaries.classic import dropped_note

    if not outputs.as_json:
        show(model.summary(outputs.lang, reading=False, **shown, **more))
        return
    if model.dropped:
        say(f"Note: {dropped_note(model)}")
    show_json(model.to_dict() | {name: each and as_dict(each) for name, each in more.items()})


def as_dict(scores: Any) -> Any:
    return scores.to_dict() if hasattr(scores, "to_dict") else asdict(scores)
