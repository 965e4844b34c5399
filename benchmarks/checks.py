"""`Fit.check` against the same diagnostics from statsmodels, and its memory as rows grow."""

import tracemalloc

import numpy as np

import squarely as sq
from benchmarks import harness


def rows(count, width=20):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, width))
    return x, x @ rng.normal(size=width) + rng.normal(size=count)


def with_statsmodels(fitted):
    """Only its vectorised parts: its own studentised residuals refit once for each row."""
    from statsmodels.stats import diagnostic, stattools

    influence, df = fitted.get_influence(), fitted.df_resid
    standardized = influence.resid_studentized_internal
    return (
        influence.cooks_distance[0],
        diagnostic.het_breuschpagan(fitted.resid, fitted.model.exog)[0],
        stattools.durbin_watson(fitted.resid),
        diagnostic.linear_reset(fitted, use_f=True).fvalue,
        standardized * np.sqrt((df - 1) / (df - standardized**2)),
        stattools.omni_normtest(standardized),
    )


def extra_megabytes(count):
    """The most that a check allocates, beyond the data itself."""
    x, y = rows(count)
    fit = sq.fit(x, y)
    tracemalloc.start()
    fit.check(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    import statsmodels.api as sm

    harness.heading("Checks")
    x, y = rows(1_000_000)
    fit, fitted = sq.fit(x, y), sm.OLS(y, sm.add_constant(x)).fit()
    check, (cooks, *theirs) = fit.check(x, y, per_row=True), with_statsmodels(fitted)
    ours = check.breusch_pagan.statistic, check.durbin_watson, check.curvature.statistic
    np.testing.assert_allclose(ours, theirs[:3], rtol=1e-6)
    np.testing.assert_allclose(check.cooks, cooks, rtol=1e-6, atol=1e-15)
    peer = harness.seconds(lambda: with_statsmodels(fitted))
    for label, per_row in (("check, 1M × 20", False), ("the same, keeping every row", True)):
        mine = harness.seconds(lambda keep=per_row: fit.check(x, y, per_row=keep))
        times = harness.written(mine), f"statsmodels {harness.written(peer)}"
        harness.row(label, *times, peer / mine, 10)
    small, large = extra_megabytes(1_000_000), extra_megabytes(4_000_000)
    harness.limit(f"memory at 4M rows over that at 1M ({small:.0f} MB)", large / small, 1.3, "×")
