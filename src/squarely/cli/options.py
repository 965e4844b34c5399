"""Arguments and options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

from click import argument, option

from squarely.atomic import expanded
from squarely.language import require_language

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def gathered(kind: type, *decorators: Decorator) -> Decorator:
    """Options whose values make one dataclass. A command gets a `Reader` as `reader`, and so on."""

    def gather(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            whole = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
            command(**given, **{kind.__name__.lower(): whole})

        return call

    return together(*decorators, gather)


def path(*names: str, **settings: Any) -> Decorator:
    """An option that names a file to write."""
    return option(*names, type=expanded, metavar="FILE", **settings)


def seed(purpose: str) -> Decorator:
    return option("--seed", default=0, metavar="N", help=f"Decides {purpose}.")


formula = argument("formula", help='Such as "price ~ area + district".')
model = argument("model", type=expanded, help="A model file, from --save.")
models = argument("models", nargs=-1, required=True, type=expanded, help="Files from --save.")
weights = option("--weights", metavar="COL", help="A column of weights for the rows.")
intercept = option("--intercept/--no-intercept", default=True, help="Whether to fit one.")
linear = together(
    weights,
    option("--degree", default=1, metavar="N", help="Add powers and products up to this degree."),
    intercept,
)
test_size = option(
    "--test-size", type=float, metavar="SHARE", help="Hold out rows to score on, such as 0.2."
)
level = option("--level", default=0.95, metavar="SHARE", help="The level of the intervals.")
lang = option(
    "--lang",
    default="en",
    metavar="en|zh",
    callback=lambda _, __, language: require_language(language),
    help="English or Chinese.",
)
json = option("--json", "as_json", is_flag=True, help="Print one JSON object, at full precision.")
