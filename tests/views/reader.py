"""A reader with a calculator, who knows only what is printed."""

import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np

from tests import exact

NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"


def unit(text):
    """Of the last digit. A figure without its trailing zeros still claims six."""
    figure = Decimal(text)
    place = min(figure.as_tuple().exponent, figure.adjusted() - 5 if figure else -6)
    return Fraction(10) ** place


def calculate(text, **letters):
    if text.startswith("√"):
        return Fraction(Decimal(text[1:]).sqrt())
    code = re.sub(NUMBER, lambda found: f"Fraction('{found[0]}')", text)
    return eval(code.replace("−", "-").replace("×", "*"), {"Fraction": Fraction, **letters})


class Reader:
    """Parses an English working. Tables that were cut into blocks to fit are joined again."""

    def __init__(self, text):
        self.text, self.formulas, self.tables = " ".join(text.split()), [], {}
        for part in text.split("\n\n"):
            lines = part.splitlines()
            if lines[-1].startswith("---"):
                title = lines[0].split(". ")[1]
            elif part.startswith("    "):
                self.formulas += [f.strip() for f in re.sub(r"\n {8}", " ", part).splitlines()]
            elif re.match(r"(row|term|XᵀV?X)  ", part):
                self.tables.setdefault(title, {}).update(_columns(lines))

    def table(self, *titles):
        return next(self.tables[title] for title in titles if title in self.tables)

    def sums(self):
        """Each printed calculation: its name, what a calculator gives, and the printed result."""
        for formula in self.formulas:
            name, *sides = formula.split(" = ")
            if len(sides) > 1 and re.fullmatch(r"[-+\d.e ()/×−√]+", sides[-2]):
                yield name, calculate(sides[-2]), sides[-1]

    def answers(self):
        return {name: float(result) for name, _, result in self.sums()}

    def figure(self, name):
        found = [result for each, _, result in self.sums() if each == name]
        return Fraction(found[0]) if found else 0

    def check(self):
        """Repeat every step from the printed figures before it."""
        for name, found, printed in self.sums():
            assert abs(found - Fraction(printed)) <= unit(printed) * 51 / 100, (name, float(found))
        rows = self.table("The residuals")
        y, v, fitted, e = (values(rows.get(name, ["1"])) for name in ("y", "v", "ŷ", "e"))
        self._line(rows, y, v) if "The coefficients" not in self.tables else self._matrix(rows)
        agree(y - fitted, rows["e"])
        last = list(rows)[-3:]
        cells = v * e * e, v * abs(e), v * (y - self.figure("ȳ")) ** 2
        for name, found, score in zip(last, cells, ("MSE", "MAE", "R²"), strict=True):
            self._column(found, rows[name], rows, score)

    def _line(self, rows, y, v):
        table, x = self.table("The deviations from the means", "The sums"), values(rows["x"])
        dx, dy = x - self.figure("x̄"), y - self.figure("ȳ")
        if "x − x̄" in table:
            agree(dx, table["x − x̄"])
            agree(dy, table["y − ȳ"])
            dx, dy = values(table["x − x̄"]), values(table["y − ȳ"])
        for name, found in zip(list(table)[-2:], (v * dx * dy, v * dx * dx), strict=True):
            self._column(found, table[name], table, "w")
        rule = [each for each in self.formulas if each.startswith("ŷ = ")][-1][4:]
        assert calculate(rule, x=0) == self.figure("b")
        assert calculate(rule, x=1) == self.figure("b") + self.figure("w")
        agree([calculate(rule, x=each) for each in x], rows["ŷ"])

    def _matrix(self, rows):
        printed = self.table("The coefficients")["β"]
        *left, right = map(values, list(self.table("The normal equations").values())[1:])
        coef = exact.invert(np.array(left).tolist()) @ right
        for found, each in zip(coef, printed, strict=True):
            assert abs(found - Fraction(each)) <= unit(each) * 51 / 100 or each == "0", (
                each,
                found,
            )
        data = self.table("The data as a matrix")
        x = np.array([values(cells) for cells in list(data.values())[1 : len(coef) + 1]])
        agree(values(printed) @ x, rows["ŷ"])
        if "…" not in data["row"]:
            weighted = x * values(data.get("v", ["1"]))
            found = weighted @ np.vstack([x, values(data["y"])]).T
            sizes = abs(weighted) @ abs(np.vstack([x, values(data["y"])]).T)
            assert (abs(found - np.array([*left, right]).T) <= sizes / 10**4).all()

    def _column(self, found, cells, table, used_in):
        """Its cells follow from their rows, add up to its total, and the total is then used."""
        *cells, total = cells
        agree(found, cells)
        if "…" not in table["row"]:
            slack = Fraction(10) ** (Decimal(total).adjusted() - 5)
            assert abs(values(cells).sum() - Fraction(total)) <= slack
        last = [each for each in self.formulas if each.startswith(f"{used_in} = ")][-1]
        assert total in last.split() or total == "0"


def values(cells):
    return np.array([Fraction(cell) for cell in cells if cell not in ("…", "")], object)


def agree(found, cells):
    """To one unit in the column's last place, and to about six digits of its largest."""
    cells = [cell for cell in cells if cell not in ("…", "")]
    slack = Fraction(10) ** min(Decimal(cell).as_tuple().exponent for cell in cells if cell)
    largest = max(abs(values(cells)))
    slack = min(slack, largest / 10**4) if largest else min(slack, Fraction(1, 10**4))
    if any("e" in cell for cell in cells):
        slack = largest / 10**4 if largest else math.inf
    assert max(abs(np.array(found, object) - values(cells))) <= slack, (found, cells)


def _columns(lines):
    """Cells end where their headings do. A bar over x takes no room."""
    heading, columns, start = lines[0].replace("x̄", "\0"), {}, 0
    first = max(len(re.split("  ", line)[0]) for line in lines)
    for found in re.finditer(r"\S+( \S+)*", heading):
        end = max(found.end(), first)
        columns[found[0].replace("\0", "x̄")] = [line[start:end].strip() for line in lines[1:]]
        start = end
    return columns
