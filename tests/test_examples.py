"""Whatever users call has an example in its docstring, which `test_docs` runs."""

import inspect

import pytest

import squarely as sq

PUBLIC = {name: getattr(sq, name) for name in sq.__all__} | {
    f"metrics.{name}": getattr(sq.metrics, name) for name in sq.metrics.__all__
}


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_every_public_function_has_an_example(name):
    assert ">>>" in (PUBLIC[name].__doc__ or "")
