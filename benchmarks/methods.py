"""What a fit does once it is made, beside its peers. The data is invented, and answers checked."""

import tempfile
import warnings
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import stdtrit
from sklearn import linear_model, metrics, model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from statsmodels.stats.outliers_influence import variance_inflation_factor

import squarely as sq
from benchmarks.checks import with_statsmodels
from benchmarks.harness import heading, row, seconds, written

FORMS = {
    "C": lambda x: x,
    "F": np.asfortranarray,
    "float32": lambda x: x.astype(np.float32),
    "lists": lambda x: x.tolist(),
    "pandas": lambda x: pd.DataFrame(x).add_prefix("x"),
    "Polars": lambda x: pl.DataFrame(np.asfortranarray(x), [f"x{k}" for k in range(x.shape[1])]),
}


class Case:
    """Each method gives our call and its peer's, which give the same figures."""

    def __init__(self, rows, width, form="C", weighted=False):
        rng = np.random.default_rng(0)
        self.plain = rng.normal(size=(rows, width))
        self.y = self.plain @ rng.uniform(1, 2, width) + rng.normal(size=rows)
        self.w = rng.uniform(1, 2, rows) if weighted else None
        self.labels = rng.integers(0, max(rows // 100, 4), rows)
        self.x = FORMS[form](self.plain)
        self.fit = sq.fit(self.x, self.y, weights=self.w)
        self.label = f"{rows:,} × {width}" + f", {form}" * (form != "C") + ", weighted" * weighted

    @cached_property
    def design(self):
        return sm.add_constant(np.asarray(self.x, float))

    def model(self, columns=slice(None)):
        design = self.design[:, columns]
        return sm.OLS(self.y, design) if self.w is None else sm.WLS(self.y, design, self.w)

    @cached_property
    def result(self):
        return self.model().fit()

    @cached_property
    def learnt(self):
        return linear_model.LinearRegression().fit(self.x, self.y, self.w)

    def predict(self):
        peer = {"scikit-learn": lambda: self.learnt.predict(self.x)}
        return lambda: self.fit.predict(self.x), peer

    def score(self):
        peer = {"scikit-learn": lambda: self.learnt.score(self.x, self.y, self.w)}
        return lambda: self.fit.score(self.x, self.y, weights=self.w).r2, peer

    def interval(self):
        def theirs():
            return self.result.get_prediction(self.design, weights=self.w).conf_int(obs=True)[:, 1]

        return lambda: self.fit.interval(self.x, weights=self.w).upper, {"statsmodels": theirs}

    def conf_int(self):
        peer = {"statsmodels": lambda: self.result.conf_int()[:, 1]}
        return lambda: self.fit.conf_int()["upper"], peer

    def table(self):
        peer = {"statsmodels": lambda: self.result.t_test(np.eye(self.fit.rank)).pvalue}
        return lambda: self.fit.table()["p"], peer

    def summary(self):
        peer = {"statsmodels": lambda: bool(str(self.result.summary()))}
        return lambda: bool(self.fit.summary()), peer

    def anova(self):
        frame = pd.DataFrame(self.plain).add_prefix("x")
        result = smf.ols(f"y ~ {' + '.join(frame)}", frame.assign(y=self.y)).fit()
        peer = {"statsmodels": lambda: sm.stats.anova_lm(result, typ=2)["F"]}
        return lambda: self.fit.anova(2)["f"], peer

    def vif(self):
        def theirs():
            return [variance_inflation_factor(self.design, k) for k in range(1, self.fit.rank)]

        return lambda: self.fit.vif()["vif"], {"statsmodels": theirs}

    def vif_by_hand(self):
        peer = {"NumPy": lambda: np.linalg.inv(np.corrcoef(self.plain.T)).diagonal()}
        return self.vif()[0], peer

    def test(self):
        matrix = np.eye(self.fit.rank)[1 : 2 + self.fit.rank // 2]
        peer = {"statsmodels": lambda: self.result.f_test(matrix).fvalue}
        return lambda: self.fit.test(matrix).f, peer

    def compare(self):
        small, theirs = sq.fit(self.plain[:, :-1], self.y), self.model(slice(-1)).fit()
        peer = {"statsmodels": lambda: sm.stats.anova_lm(theirs, self.result)["F"][1]}
        return lambda: sq.compare(small, self.fit)["f"][1], peer

    def invert(self):
        """No library has it, so the peer is Fieller's formula on statsmodels' fit."""

        def theirs():
            (a, b), cov = self.result.params, self.result.cov_params()
            t, gap = stdtrit(self.fit.df_resid, 0.975) ** 2, new - a
            square, half = b * b - t * cov[1, 1], b * gap + t * cov[0, 1]
            last = gap * gap - t * (cov[0, 0] + self.result.scale)
            return (half + np.sqrt(half * half - square * last)) / square

        new = self.fit.predict(self.plain / 2)
        return lambda: self.fit.invert(new).upper, {"NumPy": theirs}

    def check(self):
        peer = {"statsmodels": lambda: with_statsmodels(self.result)[2]}
        return lambda: self.fit.check(self.x, self.y).durbin_watson, peer

    def _errors(self, mine, **theirs):
        peer = {"statsmodels": lambda: self.model().fit(**theirs).bse}
        return lambda: sq.fit(self.x, self.y, weights=self.w, **mine).std_err, peer

    def hc1(self):
        return self._errors({"se": "HC1"}, cov_type="HC1")

    def hc3(self):
        return self._errors({"se": "HC3"}, cov_type="HC3")

    def clustered(self):
        groups = {"groups": self.labels}
        return self._errors({"cluster": self.labels}, cov_type="cluster", cov_kwds=groups)

    def folds(self):
        """The folds differ, so the scores are only alike."""

        def theirs():
            model = linear_model.Ridge(0, solver="cholesky")
            return model_selection.cross_val_score(model, self.x, self.y).mean() > 0.7

        return lambda: sq.cross_validate(self.x, self.y).r2 > 0.7, {"scikit-learn": theirs}

    def leave_one_out(self):
        peer = {"RidgeCV": lambda: -linear_model.RidgeCV([1e-9]).fit(self.x, self.y).best_score_}
        return lambda: sq.cross_validate(self.x, self.y, "loo").mse, peer

    def auto_degree(self):
        def theirs():
            model = make_pipeline(PolynomialFeatures(), linear_model.LinearRegression())
            degrees = {"param_name": "polynomialfeatures__degree", "param_range": range(1, 11)}
            return model_selection.validation_curve(model, self.x, self.y, **degrees)[1].shape[0]

        return lambda: len(sq.fit(self.x, self.y, degree="auto").degrees), {"scikit-learn": theirs}

    def groups(self):
        frame = FORMS["Polars"](self.plain).with_columns(y=self.y, g=self.labels)
        query = polars_ds.lin_reg(*frame.columns[:-2], target="y", add_bias=True)
        peer = {"polars-ds": lambda: frame.group_by("g").agg(query).sort("g")[:, 1].list.first()}
        return lambda: sq.fit_groups("y ~ .", frame, by="g").table()["x0"], peer

    def groups_with_levels(self):
        frame = FORMS["Polars"](self.plain).with_columns(g=self.labels, y=self.y)
        frame = frame.with_columns(h=pl.int_range(len(frame)) % 3)
        dummies = [(pl.col("h") == level).cast(float).alias(f"h{level}") for level in (1, 2)]
        query = polars_ds.lin_reg(*frame.columns[:-3], *dummies, target="y", add_bias=True)
        peer = {"polars-ds": lambda: frame.group_by("g").agg(query).sort("g")[:, 1].list.first()}
        formula = f"y ~ {' + '.join(frame.columns[:-3])} + C(h)"
        return lambda: sq.fit_groups(formula, frame, by="g").table()["x0"], peer

    def many_outputs(self):
        true, predicted = self.plain, self.plain.round()
        peer = {"scikit-learn": lambda: metrics.r2_score(true, predicted)}
        return lambda: sq.metrics.r2_score(true, predicted), peer

    def update(self):
        """The peer has no way to add rows, and must fit the old ones again."""
        x, y = np.vstack([self.plain] * 2), np.tile(self.y, 2)
        peer = {"Ridge": lambda: linear_model.Ridge(0, solver="cholesky").fit(x, y).coef_}
        return lambda: self.fit.update(self.x, self.y).coef[1:], peer

    def merge(self):
        return lambda: sq.merge([self.fit, self.fit]).coef[1:], self.update()[1]

    def save_and_load(self):
        folder = tempfile.TemporaryDirectory()

        def mine():
            self.fit.save(path := Path(folder.name, "model.json"))
            return sq.load(path).coef

        def theirs():
            self.result.save(path := Path(folder.name, "model.pickle"))
            return sm.load(path).params

        return mine, {"statsmodels": theirs}


class Levels:
    """Four numbers and a category, with 5% gaps. pyfixest finds no errors for the levels."""

    def __init__(self, rows, levels):
        rng = np.random.default_rng(0)
        self.frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcdy")).assign(
            g=rng.integers(0, levels, rows), firm=rng.integers(0, rows // 20, rows)
        )
        self.frame.loc[rng.random(rows) < 0.05, "a"] = np.nan
        self.label = f"{rows:,} × 4, {levels:,} levels and gaps"

    def _errors(self, vcov, **options):
        def theirs():
            return pyfixest.feols("y ~ a + b + c + d | g", self.frame, vcov=vcov, lean=True).se()

        def mine():
            return sq.fit("y ~ a + b + c + d + C(g)", self.frame, **options).std_err[1:5]

        return mine, {"pyfixest": theirs}

    def hc1(self):
        return self._errors("HC1", se="HC1")

    def clustered(self):
        return self._errors({"CRV1": "firm"}, cluster="firm")

    def score_a_file(self):
        folder, frame = tempfile.TemporaryDirectory(), self.frame.dropna()
        self.frame.to_csv(Path(folder.name, "rows.csv"), index=False)
        fit = sq.fit("y ~ a + b + c + d", frame)
        model = linear_model.LinearRegression().fit(frame[list("abcd")].to_numpy(), frame.y)

        def theirs():
            rows = pl.read_csv(Path(folder.name, "rows.csv"), columns=list("abcdy")).drop_nulls()
            return model.score(rows[:, :4].to_numpy(), rows["y"])

        return lambda: fit.score(Path(folder.name, "rows.csv")).r2, {
            "Polars + scikit-learn": theirs
        }


SMALL = "predict score interval conf_int table summary anova vif vif_by_hand test compare check"
REFITS = "hc1 hc3 clustered folds leave_one_out"
PLAN = {
    "Small": [
        (Case, (100, 3), f"{SMALL} {REFITS} groups update merge save_and_load"),
        (Case, (1000, 10), "check hc3 clustered"),
        (Case, (50, 1), "invert auto_degree"),
        (Case, (200, 4, "pandas"), "predict"),
    ],
    "Large": [
        (Case, (500_000, 12), "predict score interval leave_one_out update"),
        (Case, (500_000, 12, "F", True), "score interval"),
        (Case, (500_000, 12, "float32"), "predict"),
        (Case, (500_000, 12, "Polars"), "predict"),
        (Case, (50_000, 12, "lists"), "predict"),
        (Case, (200_000, 3), "groups_with_levels"),
        (Case, (200_000, 1), "invert"),
    ],
    "Wide": [
        (Case, (5000, 300), "predict interval vif_by_hand test compare check hc3 clustered"),
        (Case, (5000, 300), "folds leave_one_out many_outputs save_and_load"),
    ],
    "Levels": [
        (Levels, (200_000, 30), "clustered score_a_file"),
        (Levels, (200_000, 1000), "hc1 clustered"),
    ],
}


def main(parts=PLAN):
    warnings.simplefilter("ignore")
    for part in parts:
        heading(f"Methods of a fit: {part.lower()}")
        for kind, arguments, names in PLAN[part]:
            case = kind(*arguments)
            for name in names.split():
                mine, peers = getattr(case, name)()
                [(peer, theirs)] = peers.items()
                np.testing.assert_allclose(mine(), theirs(), 1e-4, 1e-4, err_msg=name)
                ours, others = seconds(mine, 0.1), seconds(theirs, 0.1)
                label = f"{name.replace('_', ' ')}, {case.label}"
                row(label, written(ours), f"{peer} {written(others)}", others / ours, 1)
