"""Find the view of a result. Each is a function registered for the result's type."""

from functools import singledispatch
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from squarely.language import speaking


def _unshown(result: object, *_: Any, **__: Any) -> Any:
    raise NotImplementedError(f"{type(result).__name__} has no such view.")


summary, plot, report = (singledispatch(_unshown) for _ in range(3))

_VIEWS = {"summary": (summary, "summaries"), "plot": (plot, "plots"), "report": (report, "reports")}


def show(kind: str, result: object, *args: Any, lang: str = "en", **options: Any) -> Any:
    """Call the view, once the modules of its package have registered theirs."""
    view, name = _VIEWS[kind]
    if view.dispatch(type(result)) is _unshown:
        package = import_module(f"squarely.views.{name}")
        for module in iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    with speaking(lang):
        return view(result, *args, **options)
