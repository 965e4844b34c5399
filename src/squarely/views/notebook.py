"""Documents as HTML for a notebook."""

from collections.abc import Iterable

from squarely.views.blocks import Block
from squarely.views.dispatch import show

# It sets no colour, so that it suits light and dark themes alike.
STYLE = """
.squarely{max-width:56em;line-height:1.5}
.squarely h3{font-size:1.1em;margin:1.4em 0 .4em}
.squarely p{margin:.6em 0;text-align:left}
.squarely .scroll{overflow-x:auto;max-width:100%}
.squarely table{border-collapse:collapse;margin:.6em 0;font-size:inherit;table-layout:auto}
.squarely td,.squarely th{padding:.2em .7em;text-align:right;font-variant-numeric:tabular-nums}
.squarely :is(td,th):not(.words){white-space:nowrap}
.squarely .words{text-align:left}
.squarely thead th{border-bottom:1px solid #8888}
.squarely tfoot td{border-top:1px solid #8888;font-weight:600}
.squarely .equation{font-size:1.15em;font-weight:600}
.squarely .equation span{display:inline-block}
.squarely .maths{margin:.7em 0 .7em 1.5em;font-size:1.1em;overflow-x:auto;overflow-y:hidden}
.squarely .maths math{padding:.2em 0}
.squarely .notes{list-style:none;margin:.6em 0;padding:0}
.squarely .notes,.squarely .note{opacity:.8}
"""


def page(blocks: Iterable[Block]) -> str:
    """The two other classes keep MathJax from reading a name such as `$x$` as mathematics."""
    frame = '<div class="squarely tex2jax_ignore mathjax_ignore"><style>{}</style>{}</div>'
    return frame.format(STYLE, "\n".join(block.html() for block in blocks))


def html(result: object) -> str:
    return page(show("summary", result))
