"""The working for any other model: the normal equations, in matrix form."""

from collections import Counter
from decimal import Decimal

import numpy as np

from squarely.language import sentences, tr
from squarely.linear.working import Decimals
from squarely.moments.basis import Column
from squarely.views.blocks import Block, Grid, Paragraph
from squarely.views.summaries.linear import equation
from squarely.views.tables import cell
from squarely.views.working.maths import Maths
from squarely.views.working.rounding import Rounded
from squarely.views.working.sheet import Section, Sheet

_LISTED = 30  # coefficients


class ByMatrix:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, found = sheet, sheet.found
        size, lengths = len(found.gram) - 1, np.sqrt(found.gram.diagonal())
        self.whole = size == len(found.terms)
        self.names = [cell("term", term) for term in found.terms]
        if found.origins:
            columns = zip(self.names, sheet.fit.coding.basis.columns, strict=True)
            self.names = [self._renamed(*each, found.origins.of) for each in columns]
        self.x = [Rounded.data(column) for column in found.rows.x.T]
        self.sums = Rounded(found.gram[:-1], np.outer(lengths[:-1], lengths))
        self.coef = Rounded(found.coef, found.total.sqrt() / lengths[:-1] if self.whole else 0)
        self._xt = "XᵀV" if sheet.weighted else "Xᵀ"
        if self.whole and size:
            sheet.steps.line(self.coef, _solved, self.sums)
            sheet.steps.cells(sheet.fitted, lambda coef, *x: coef @ x, self.coef, *self.x)
        if origins := found.origins:
            raw = Rounded(origins.expansion @ found.coef, abs(origins.expansion) @ abs(found.coef))
            sheet.steps.cells(raw, origins.expansion.dot, self.coef)

    def opening(self) -> str:
        aim = tr("Least squares finds the coefficients whose predictions come closest to the data.")
        return sentences(
            aim, tr("Here y is {y}.", y=self.sheet.target) * (self.sheet.target != "y")
        )

    def sections(self) -> list[Section]:
        sheet = self.sheet
        title, blocks = sheet.residuals([], "ŷ = Xβ")
        if sheet.intercept:
            blocks.insert(-1, Maths(sheet.mean_of_y()))
        steps = self._data(), self._loss(), self._equations(), self._answer()
        return [*steps, (title, blocks), sheet.scores()]

    def _data(self) -> Section:
        sheet = self.sheet
        powers = any(len(column.monomial) > 1 for column in sheet.fit.coding.basis.columns)
        text = sentences(
            tr("The matrix X has a row for each row of the data, and a column for each term."),
            tr("The intercept's column is all 1s.") * sheet.intercept,
            tr(
                "A power or a product is just one more column, so the model is still linear in "
                "its coefficients."
            )
            * powers,
            tr(
                "Values far from 0 are measured from a round number among them, which keeps the "
                "sums small and changes no prediction."
            )
            * bool(sheet.found.origins),
            "" if self.whole else self._shortened(),
        )
        table = sheet.table([*zip(self.names, self.x, strict=False), ("y", sheet.y)])
        return tr("The data as a matrix"), [Paragraph(text), table]

    def _loss(self) -> Section:
        sheet, xt = self.sheet, self._xt
        text = sentences(
            tr(
                "With a column β of coefficients, the predictions are ŷ = Xβ. The loss L adds up "
                "the squares of the misses. It is least where its derivative by every coefficient "
                "is 0, which gives the normal equations."
            ),
            tr("The matrix V has the weights on its diagonal.") * sheet.weighted,
        )
        formulas = Maths(
            f"L = Σ{sheet.v}(y − ŷ)² = (y − Xβ)ᵀ{sheet.v.upper()}(y − Xβ)",
            f"{{∂L}}/{{∂β}} = -2 {xt}(y − Xβ) = 0",
            f"{xt}Xβ = {xt}y",
        )
        return tr("The loss"), [Paragraph(text), formulas]

    def _equations(self) -> Section:
        names, xt = self.names[: len(self.x)], self._xt
        text = sentences(
            tr(
                "Each entry multiplies two columns, row by row, and adds up. Each row here is one "
                "equation: its entries, times the coefficients, add up to its last."
            ),
            tr("Each product is also multiplied by its row's weight.") * self.sheet.weighted,
        )
        rows = [(name, *cells) for name, cells in zip(names, self.sums.texts(), strict=True)]
        table = Grid([f"{xt}X", *names, f"{xt}y"], rows, "" if self.whole else self._shortened())
        return tr("The normal equations"), [Paragraph(text), table]

    def _answer(self) -> Section:
        written = list(self.coef.texts())
        rows = list(zip(self.names, written, strict=True))
        more = len(rows) - _LISTED
        note = tr("There are {count:,} more in the fit's table.", count=more) * (more > 0)
        method = tr(
            "The formula names the answer. Squarely finds it by elimination, in extra precision, "
            "since inverting the matrix can lose many digits."
        )
        blocks: list[Block] = [
            Maths(f"β = ({self._xt}X)⁻¹{self._xt}y"),
            Paragraph(method),
            Grid([tr("term"), "β"], rows[:_LISTED], note),
        ]
        if self.sheet.found.origins:
            blocks.append(Paragraph(tr("Multiplying out the brackets gives:")))
        answer = equation(self.sheet.fit, None if self.sheet.found.origins else written)
        return tr("The coefficients"), [*blocks, answer]

    def _renamed(self, name: str, column: Column, origins: dict[int, Decimal]) -> str:
        """Such as "(year - 2014)^2"."""
        if not origins.keys() & set(column.monomial):
            return name
        coding, factors = self.sheet.fit.coding, []
        for v, power in Counter(column.monomial).items():
            factor = str(coding.design.predictors[v - 1])
            if v in origins:
                origin = Rounded.data(np.array([origins[v]]))
                factor = f"({factor} - {origin})".replace(" - -", " + ")
            factors.append(factor + f"^{power}" * (power > 1))
        for at, level in zip(column.categories, column.cell, strict=True):
            factors.append(f"{coding.design.categories[at]}[{coding.levels[at][level]}]")
        return ":".join(factors)

    def _shortened(self) -> str:
        return tr(
            "Only the first {shown} of {all:,} columns are shown, so the coefficients can't be "
            "worked out from these alone.",
            shown=len(self.x),
            all=len(self.names),
        )


def _solved(equations: Decimals) -> Decimals:
    """As a reader would solve the printed equations: by Gauss-Jordan elimination."""
    rows = equations.copy()
    for at in range(len(rows)):
        pivot = rows[at] / rows[at, at]
        rows -= np.outer(rows[:, at], pivot)
        rows[at] = pivot
    return rows[:, -1]
