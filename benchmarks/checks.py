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
    verdicts()


def verdicts(seeds=500):
    """How often a check warns, on healthy rows and on rows with one fault."""
    faults = {
        "healthy: any warning": (None, lambda x, e: e),
        "a bend of 0.1·(x − 5.5)², for x from 1 to 10": (
            "curvature",
            lambda x, e: e + 0.1 * (x - 5.5) ** 2,
        ),
        "a spread in proportion to x": ("spread", lambda x, e: e * x),
        "log-normal errors": ("normality", lambda x, e: np.exp(e)),
        "neighbours correlated 0.5": ("independence", lambda x, e: e + np.roll(e, 1)),
        "one row off by 6 sigma": ("outliers", lambda x, e: e + 6 * (np.arange(len(e)) == 0)),
    }
    sizes = (15, 30, 100, 1000)
    print(f"\n| data | {' | '.join(f'{n:,} rows' for n in sizes)} |\n|---|{'--:|' * len(sizes)}")
    for label, (name, fault) in faults.items():
        counts = [sum(warns(n, seed, name, fault) for seed in range(seeds)) for n in sizes]
        print(f"| {label} | {' | '.join(f'{count / seeds:.1%}' for count in counts)} |")


def warns(count, seed, name, fault):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.uniform(1, 10, count), rng.normal(size=count)])
    y = x @ [3, 1] + fault(x[:, 0], rng.normal(size=count))
    return any(name in (None, each.name) for each in sq.fit(x, y).check(x, y).warnings)
