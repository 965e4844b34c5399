"""The result of least squares, and all that users can ask of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from squarely import modelfile
from squarely.design import Dataset
from squarely.design.fitted import rows_for
from squarely.design.splits import Split
from squarely.errors import DataTypeError, OptionError
from squarely.linear import analysis, intervals, saving
from squarely.linear.estimate import Estimate
from squarely.linear.intervals import Interval
from squarely.modelfile import Json, PathName
from squarely.showing import Shown, view
from squarely.tables import Table

if TYPE_CHECKING:
    from squarely.linear.calibration import Calibration
    from squarely.linear.checks import Check
    from squarely.linear.hypotheses import Test
    from squarely.linear.validation import Validation


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Estimate, Shown):
    """A least-squares fit. It never changes, and holds sums rather than rows.

    >>> import squarely as sq
    >>> fit = sq.fit([1, 2, 3, 4], [3, 5, 6, 9])
    >>> fit.intercept, fit.slope
    (1.0, 1.9)
    """

    notes: tuple[str, ...] = ()  # what was skipped or assumed in reading the data
    validation: "Validation | None" = None  # held-out scores, if they were asked for
    degrees: Table | None = None  # the scores that degree="auto" chose from
    holds: tuple[str, ...] = ()  # a fingerprint of each file whose rows are in the sums
    cluster_columns: tuple[str, ...] = ()  # none if the clusters came as an array
    split: Split | None = None  # how a test set was held out, if one was

    def conf_int(self, level: float = 0.95) -> Table:
        """Each coefficient's confidence interval: `term`, `lower`, `upper`.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.conf_int(0.9)["lower"].round(2).tolist()
        [-28.91, 3.24]
        """
        return analysis.conf_int(self, level)

    def table(self, level: float = 0.95) -> Table:
        """`term`, `coef`, `std_err`, `t`, `p`, `lower` and `upper`.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> round(fit.table().row("speed")["t"], 2)
        9.46
        """
        return analysis.coefficients(self, level)

    def anova(self, type: int | str = 1) -> Table:
        """Sums of squares and F tests by term: in turn (type 1), or each as the last (type 2).

        >>> import squarely as sq
        >>> fit = sq.fit("price ~ area + age + district", "examples/houses.csv")
        >>> fit.anova(2)["df"].tolist()
        [1, 1, 3, 110]
        """
        return analysis.anova(self, type)

    def vif(self) -> Table:
        """Each term's variance inflation factor, generalised for a term of several columns.

        >>> import squarely as sq
        >>> fit = sq.fit("price ~ area + age + district", "examples/houses.csv")
        >>> fit.vif()["vif"].round(2).tolist()
        [1.02, 1.03, 1.04]
        """
        return analysis.vif(self)

    def standardized(self) -> Table:
        """The coefficients when every column, and the target, has a standard deviation of 1.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.standardized()["coef"].round(3).tolist()
        [0.807]
        """
        return analysis.standardized(self)

    def interval(
        self, new: Any, kind: str = "prediction", level: float = 0.95, *, weights: Any = None
    ) -> Interval:
        """Predictions with intervals: for one new value, or with kind="confidence" for the mean.

        The prediction interval of a weighted fit needs each new row's weight: from the fit's
        column of weights if `new` has it, or else `weights`, a number or one for each row.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.interval([10, 20]).upper.round(1).tolist()
        [53.3, 92.5]
        """
        return intervals.interval(self, new, kind, level, weights)

    def invert(self, y: Any, level: float = 0.95, *, weights: Any = None) -> "Calibration":
        """The x that gives a newly measured `y`, with its interval, for a fit of one feature.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> found = fit.invert(40)
        >>> round(found.x, 1), round(found.lower, 1), round(found.upper, 1)
        (14.6, 6.5, 22.7)
        """
        from squarely.linear import calibration

        return calibration.invert(self, y, level, weights)

    def test(self, hypothesis: Any) -> "Test":
        """An F test of equations in the coefficients, such as "wt = 0, hp = 2 * qsec".

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> round(fit.test("speed = 4").p, 3)
        0.871
        """
        from squarely.linear import hypotheses

        return hypotheses.test(self, hypothesis)

    def check(self, x: Any = None, y: Any = None, **options: Any) -> "Check":
        """Diagnostics on the rows that were fitted, each with a verdict and what to do.

        Args:
            weights: Needed if the fit's came as an array; a column of them is found by its name.
            per_row: Whether to keep each row's values. By default, they are for up to 100,000 rows.
            seed: Picks the rows of `sample`.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.check("examples/cars.csv")["curvature"].status
        'ok'
        """
        from squarely.linear.checks import check_on

        if (rows := self.fitted_rows(x, y, options)) is None:
            raise DataTypeError("A fit holds no rows, so checking it needs the data. Give it.")
        return check_on(self, rows, **options)

    def update(self, x: Any = None, y: Any = None, *, data: Any = None, **options: Any) -> "Fit":
        """A new fit of the old rows and these: `update(x, y)`, or `update(table)`.

        Args:
            weights: A column's name, or a value for each new row, if the fit is weighted.
            force: Add even a file whose rows the fit already has.

        >>> import squarely as sq
        >>> sq.fit([1, 2], [3, 5]).update([3, 4], [6, 9]).slope
        1.9
        """
        from squarely.linear import updating

        return updating.update(self, data if x is None else x, y, **options)

    def explain(self, x: Any = None, y: Any = None, **options: Any) -> Any:
        """The working, step by step, with the numbers of the rows that were fitted.

        >>> import squarely as sq
        >>> x, y = [1, 2, 3, 4], [3, 5, 6, 9]
        >>> "1.9" in str(sq.fit(x, y).explain(x, y))
        True
        """
        return view("working").explain(self, self.fitted_rows(x, y, options), **options)

    def plot(self, x: Any = None, y: Any = None, *, lang: str = "en", **options: Any) -> Any:
        """A Matplotlib figure of the fit and its rows, drawn on `ax` if that is given.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.plot("examples/cars.csv").savefig("cars.png")
        """
        return super().plot(self.fitted_rows(x, y, options), lang=lang, **options)

    def report(
        self, path: PathName, x: Any = None, y: Any = None, *, lang: str = "en", **options: Any
    ) -> None:
        """Write one HTML file that works offline, on the rows that were fitted.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.report("cars.html", "examples/cars.csv", lang="zh")
        """
        super().report(path, self.fitted_rows(x, y, options), lang=lang, **options)

    def fitted_rows(self, x: Any, y: Any, options: dict[str, Any]) -> Dataset | None:
        """Of the data that was given to `fit`, the rows that it used: not a test set's, for one.

        `weights` and `cluster` are taken out of `options`. They are needed if they came as arrays.
        """
        weights, cluster = options.pop("weights", True), options.pop("cluster", None)
        x = options.pop("data", None) if x is None else x
        by_cluster = self.moments.ungrouped or (self.split and self.split.clusters is not None)
        if cluster is None and by_cluster and x is not None and not isinstance(x, Dataset):
            if not self.cluster_columns:
                raise OptionError(
                    "The clusters decided which rows were fitted. Give cluster again."
                )
            cluster = self.cluster_columns
        return rows_for(self, x, y, weights, cluster, self.split)

    def save(self, path: PathName) -> None:
        """Write a JSON model file, atomically, for `squarely.load`.

        >>> import squarely as sq
        >>> sq.fit([1, 2, 3], [5, 7, 9]).save("line.json")
        >>> sq.load("line.json").slope
        2.0
        """
        modelfile.write(path, "least_squares", saving.encode(self))

    @classmethod
    def decode(cls, saved: Json) -> "Fit":
        """The fit in a model file, for `squarely.load`."""
        return cls(**saving.decode(saved))
