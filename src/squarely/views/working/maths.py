"""Formulas, written once in plain signs and typeset as MathML.

`{a}/{b}` is a fraction and `√{a}` a root. Only our own letters and figures go in, never a name.
"""

import re
from dataclasses import dataclass
from html import escape

from rich.cells import cell_len

from squarely.views.text import WIDTH, fill

_INDENT = "    "
_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:e[-+]\d+)?|[A-Z]*(?:MSE|MAE)|x̄|\}/\{|√\{|⁻¹|\S")
_POWERS = {"²": "<mn>2</mn>", "ᵀ": '<mi mathvariant="normal">T</mi>', "⁻¹": "<mn>−1</mn>"}
_FIXED = {
    "}/{": "</mrow><mrow>",
    "Σ": '<mo rspace="0.1em" lspace="0.1em">∑</mo>',
    "-": '<mo lspace="0" rspace="0">−</mo>',
    "·": '<mo lspace="0.1em" rspace="0.1em">·</mo>',
    "∂": '<mi mathvariant="normal">∂</mi>',
    "=": '<mo form="infix" lspace="0">=</mo>',
    **{sign: f'<mo stretchy="false" lspace="0" rspace="0">{sign}</mo>' for sign in "()|"},
}


@dataclass(frozen=True, init=False)
class Maths:
    """Formulas, one under another. A long one breaks before an equals sign."""

    formulas: tuple[str, ...]

    def __init__(self, *formulas: str) -> None:
        object.__setattr__(self, "formulas", formulas)

    def lines(self) -> list[str]:
        width, lines = WIDTH - len(_INDENT), []
        for formula in self.formulas:
            sides = _sides(re.sub("[{}]", "", formula.replace("}/{", " / ")))
            fits = [[side] if cell_len(side) <= width - 4 else side.split() for side in sides]
            lines += fill((word for words in fits for word in words), _INDENT, width)
        return [_INDENT + line for line in lines]

    def html(self) -> str:
        lines = (" ".join(map(mathml, _sides(formula))) for formula in self.formulas)
        return "".join(f'<p class="maths">{line}</p>' for line in lines)


def mathml(formula: str) -> str:
    parts: list[str] = []
    brackets: list[int] = []
    closers: list[str] = []
    for token in _TOKEN.findall(formula):
        if token in _POWERS:
            parts[-1] = f"<msup>{parts[-1]}{_POWERS[token]}</msup>"
        elif token in ("{", "√{"):
            parts.append("<mfrac><mrow>" if token == "{" else "<msqrt>")
            closers.append("</mrow></mfrac>" if token == "{" else "</msqrt>")
        else:
            parts.append(closers.pop() if token == "}" else _element(token))
        if token == "(":
            brackets.append(len(parts) - 1)
        elif token == ")":  # one element, which a power can then sit on
            start = brackets.pop()
            parts[start:] = [f"<mrow>{''.join(parts[start:])}</mrow>"]
    return f'<math displaystyle="true">{"".join(parts)}</math>'


def _sides(formula: str) -> list[str]:
    return re.split(" (?==)", formula)


def _element(token: str) -> str:
    if token in _FIXED:
        return _FIXED[token]
    if token[0].isalpha() and not token.endswith(("MSE", "MAE")):
        # Accents go in the letter: where there is no mathematical font, those of <mover> vanish.
        return f'<mi mathvariant="normal" style="font-style:italic">{token}</mi>'
    if not token[0].isdigit():
        return f"<mi>{token}</mi>" if token.isalpha() else f"<mo>{escape(token)}</mo>"
    digits, _, power = token.partition("e")
    if not power:
        return f"<mn>{digits}</mn>"
    ten = f"<msup><mn>10</mn><mn>{str(int(power)).replace('-', '−')}</mn></msup>"
    return f'<mrow><mn>{digits}</mn><mo lspace="0" rspace="0">×</mo>{ten}</mrow>'
