"""Find the view of a result. Each is a function registered for the result's type."""

from collections.abc import Iterator
from functools import singledispatch
from importlib import import_module
from typing import Any

from squarely.language import current, speaking


def _unshown(result: object, *_: Any, **__: Any) -> Any:
    raise NotImplementedError(f"{type(result).__name__} has no such view.")


summary, plot, report = (singledispatch(_unshown) for _ in range(3))

_VIEWS = {"summary": (summary, "summaries"), "plot": (plot, "plots"), "report": (report, "reports")}


def show(kind: str, result: object, /, *args: Any, lang: str | None = None, **options: Any) -> Any:
    """Call the view, in `lang` or else the current language. A summary is a list of blocks."""
    view, package = _VIEWS[kind]
    modules = _modules(f"squarely.views.{package}", type(result))
    while type(result) not in view.registry and (module := next(modules, None)):
        import_module(module)
    with speaking(current.get() if lang is None else lang):
        return view(result, *args, **options)


def _modules(package: str, kind: type) -> Iterator[str]:
    """Those that may register a view, the likeliest first: each loads the models that it shows."""
    from pkgutil import iter_modules

    likely = kind.__module__.split(".")[::-1]
    names = [module.name for module in iter_modules(import_module(package).__path__)]
    for name in [*(name for name in (*likely, "linear") if name in names), *names]:
        yield f"{package}.{name}"
