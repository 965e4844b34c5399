"""What is drawn is checked against NumPy and statsmodels, through Matplotlib's own artists."""

import io
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

import squarely as sq
from squarely.linear.portrait import normal_scores, trend
from squarely.views.plots import style
from squarely.views.plots.canvas import save
from tests.reference import DATA

CARS, MTCARS, TREES = (pd.read_csv(DATA / "r" / f"{n}.csv") for n in ("cars", "mtcars", "trees"))
HOSTILE = ["<script>alert(1)</script>", r"$\frac{x$", "[bold]$a$", "\x1b[31mred", "_hidden"]


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text)).replace("\n", " ")


def of_type(ax, kind):
    return [each for each in ax.collections if isinstance(each, kind)]


def points(ax):
    return np.asarray(of_type(ax, PathCollection)[0].get_offsets())


def edges(band, xs):
    vertices = band.get_paths()[0].vertices
    at = [vertices[vertices[:, 0] == x, 1] for x in xs]
    return [each.min() for each in at], [each.max() for each in at]


def as_svg(figure):
    stream = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(stream, format="svg")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("dist ~ speed", "dist ~ speed"),
        ("dist ~ poly(speed, 2)", "dist ~ speed + I(speed**2)"),
        ("dist ~ log(speed)", "dist ~ np.log(speed)"),
        ("dist ~ 0 + speed + sqrt(speed)", "dist ~ 0 + speed + np.sqrt(speed)"),
    ],
)
def test_one_feature_has_its_points_its_curve_and_both_bands(ours, theirs):
    (ax,) = sq.fit(ours, CARS).plot(CARS).axes
    xs, ys = ax.lines[0].get_data()
    peer = smf.ols(theirs, CARS).fit().get_prediction(pd.DataFrame({"speed": xs})).summary_frame()
    np.testing.assert_array_equal(points(ax), CARS[["speed", "dist"]])
    np.testing.assert_allclose(ys, peer["mean"], rtol=1e-9)
    for band, kind in zip(of_type(ax, PolyCollection), ("obs", "mean"), strict=True):
        expected = peer[[f"{kind}_ci_lower", f"{kind}_ci_upper"]].T
        np.testing.assert_allclose(edges(band, xs), expected, rtol=1e-8)
    assert (ax.get_xlabel(), ax.get_ylabel(), xs[0], xs[-1]) == ("speed", "dist", 4, 25)


def test_a_weighted_band_is_for_the_mean_weight():
    weights = 1 / CARS.speed.to_numpy()
    fit = sq.fit(CARS.speed, CARS.dist, weights=weights)
    (ax,) = fit.plot(CARS.speed, CARS.dist, weights=weights).axes
    xs = ax.lines[0].get_xdata()
    peer = smf.wls("dist ~ speed", CARS, weights=weights).fit()
    peer = peer.get_prediction(pd.DataFrame({"speed": xs}), weights=weights.mean()).conf_int(
        obs=True
    )
    np.testing.assert_allclose(edges(of_type(ax, PolyCollection)[0], xs), peer.T, rtol=1e-8)
    assert "average weight" in words(ax)


def test_dates_are_on_the_axis_as_dates():
    days = np.arange(400)
    data = {"day": np.datetime64("2024-01-01T00:00", "ns") + days.astype("m8[D]"), "y": 2.0 * days}
    figure = sq.fit("y ~ day", data).plot(data)
    xs, ys = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(ys, 2 * (xs - 19_723), atol=1e-6)
    assert ">2024-07<" in as_svg(figure)


def test_two_features_have_a_plane():
    solid, flat = sq.fit("Volume ~ Girth + Height", TREES).plot(TREES).axes
    assert (solid.name, solid.get_xlabel(), solid.get_zlabel()) == ("3d", "Girth", "Volume")
    fitted = smf.ols("Volume ~ Girth + Height", TREES).fit().fittedvalues
    np.testing.assert_allclose(solid.lines[0].get_data_3d()[2][1::3], fitted)  # the stems' feet
    np.testing.assert_allclose(points(flat), np.c_[fitted, TREES.Volume])


def test_a_category_has_a_line_for_each_level_across_its_own_points():
    (ax,) = sq.fit("mpg ~ wt * cyl", MTCARS).plot(MTCARS).axes
    for line, (_, rows) in zip(ax.lines, MTCARS.groupby("cyl"), strict=True):
        xs, ys = line.get_data()
        assert (xs[0], xs[-1]) == (rows.wt.min(), rows.wt.max())
        np.testing.assert_allclose(ys, np.polyval(np.polyfit(rows.wt, rows.mpg, 1), xs))


def test_a_category_alone_has_its_means():
    (ax,) = sq.fit("mpg ~ cyl", MTCARS).plot(MTCARS).axes
    np.testing.assert_allclose(ax.lines[0].get_ydata(), MTCARS.groupby("cyl").mpg.mean())


def test_more_features_have_coefficients_for_a_like_step():
    accuracy, effects = sq.fit("mpg ~ cyl + wt + hp", MTCARS).plot(MTCARS).axes
    peer = smf.ols("mpg ~ cyl + wt + hp", MTCARS).fit()
    step = np.array([1, 1, MTCARS.wt.std(ddof=0), MTCARS.hp.std(ddof=0)])
    np.testing.assert_allclose(points(accuracy)[:, 0], peer.fittedvalues)
    np.testing.assert_allclose(points(effects)[:, 0], peer.params[1:] * step)
    bars = np.array(of_type(effects, LineCollection)[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(bars, peer.conf_int()[1:] * step[:, None])


def test_many_rows_are_a_sample_with_the_most_influential():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=30_000), "y": rng.standard_t(4, 30_000)})
    (ax,) = sq.fit("y ~ x", data).plot(data).axes
    influence = smf.ols("y ~ x", data).fit().get_influence().cooks_distance[0]
    assert set(ax.lines[0].get_xdata()) == set(data.x[np.argsort(influence)[-20:]])
    assert 2000 <= len(points(ax)) <= 2020
    assert f"Showing {len(points(ax)):,} of 30,000 rows: a random sample" in words(ax)


def test_it_draws_on_the_users_axes_and_leaves_their_settings():
    figure, before = Figure(), dict(matplotlib.rcParams)
    left, right = figure.subplots(1, 2)
    fit = sq.fit("Volume ~ Girth + Height", TREES)
    assert fit.plot(TREES, ax=left) is figure
    fit.plot(TREES, ax=right, kind="coefficients")
    assert (left.get_xlabel(), right.get_title("left")) == ("Predicted Volume", "Coefficients")
    assert len(figure.axes) == 2 and dict(matplotlib.rcParams) == before
    with pytest.raises(sq.OptionError, match='projection="3d"'):
        fit.plot(TREES, ax=left, kind="data")
    with pytest.raises(sq.OptionError, match="Choose from data, predicted, coefficients"):
        fit.plot(TREES, kind="pie")


def test_a_notebook_shows_it_without_pyplot():
    assert sq.fit("dist ~ speed", CARS).plot()._repr_png_().startswith(b"\x89PNG")


def test_names_and_levels_are_drawn_letter_for_letter():
    data = {r"$\bad{$": np.arange(20.0) % 7, "$x$": np.arange(20.0), "<g>": HOSTILE * 4}
    svg = as_svg(sq.fit(r"`$\bad{$` ~ `$x$` + `<g>`", data).plot(data))
    for text in ("$x$", r"$\bad{$", r"$\frac{x$", "[bold]$a$", r"\x1b[31mred", "_hidden"):
        assert f">{text}</text>" in svg
    assert "<script" not in svg and "\x1b" not in svg


def test_chinese_has_its_glyphs(tmp_path):
    if not style._any_chinese():
        pytest.skip("No Chinese font is installed")
    data = {"面积": CARS.speed, "房价": CARS.dist, "城区": ["朝阳", "海淀"] * 25}
    for formula, name in (("房价 ~ 面积", "a.png"), ("房价 ~ 城区", "b.pdf")):
        figure = sq.fit(formula, data).plot(data, lang="zh")
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            save(figure, tmp_path / name)
        assert "置信" in words(figure)


def test_a_missing_glyph_is_one_clear_warning(tmp_path):
    data = {"\U000f0001\U000f0002": CARS.speed, "y": CARS.dist}
    with pytest.warns(sq.SquarelyWarning, match="No font here") as caught:
        save(sq.fit("y ~ .", data).plot(data), tmp_path / "a.png")
    assert len(caught) == 1


def test_groups_are_small_multiples_on_the_same_scales():
    axes = sq.fit_groups("mpg ~ wt", MTCARS, by="cyl").plot(MTCARS).axes
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in axes}) == 1
    for ax, (level, rows) in zip(axes, MTCARS.groupby("cyl"), strict=True):
        xs, ys = ax.lines[0].get_data()
        assert ax.get_title("left") == f"cyl = {level}"
        np.testing.assert_array_equal(points(ax), rows[["wt", "mpg"]])
        np.testing.assert_allclose(ys, np.polyval(np.polyfit(rows.wt, rows.mpg, 1), xs))


def test_too_many_groups_say_which_are_drawn():
    x, by = np.arange(60.0), np.arange(60) % 15
    figure = sq.fit_groups(x, x**2, by=by).plot(x, x**2, by=by)
    assert len(figure.axes) == 12 and "first 12 of 15 groups" in words(figure)


def test_normal_scores_are_hazens_and_count_the_rows_not_shown():
    from scipy.stats import norm

    values, drawn = np.array([0.5, -1.0, 9.0, 0.0]), np.array([True, True, False, True])
    whole = normal_scores(values, np.ones(4, bool), 4)
    np.testing.assert_allclose(whole, norm.ppf([5 / 8, 1 / 8, 7 / 8, 3 / 8]))
    assert normal_scores(values, drawn, 1000)[2] == pytest.approx(norm.ppf(999.5 / 1000))


def test_the_trend_of_a_line_is_that_line():
    x = 1e9 + np.arange(50.0) ** 2
    xs, ys = trend(x, 3 - 2 * (x - 1e9))
    np.testing.assert_allclose(ys, 3 - 2 * (xs - 1e9), atol=1e-2)


@pytest.mark.parametrize("shift", [0.0, 1.7e9])
def test_descent_shows_its_loss_its_path_and_its_line(shift):
    x, y = CARS.speed.to_numpy() + shift, CARS.dist.to_numpy()
    found = sq.descend(x, y, learning_rate=0.2)
    loss, path, line = found.plot(x, y).axes
    slope = np.cov(CARS.speed, y)[0, 1] / CARS.speed.var()
    # From the flat line through the mean, each step at this rate goes 40% of the way that is left.
    slopes = slope * (1 - 0.6**found.history.step)
    lines = y.mean() + slopes[:, None] * (x - x.mean())
    np.testing.assert_allclose(loss.lines[1].get_ydata(), ((lines - y) ** 2).mean(1), rtol=1e-6)
    heights = y.mean() - slopes * (0 if shift else x.mean())
    np.testing.assert_allclose(path.lines[0].get_xydata(), np.c_[slopes, heights], atol=1e-4)
    assert (path.get_ylabel() == "Intercept") == (not shift)
    xs, ys = line.lines[-1].get_data()
    np.testing.assert_allclose(ys, y.mean() + slope * (xs - x.mean()), atol=1e-4)


def test_the_lasso_shows_its_path_and_its_cross_validation():
    from sklearn.linear_model import lasso_path

    features = MTCARS[["wt", "hp", "qsec"]]
    found = sq.lasso(features, MTCARS.mpg)
    path, validation = found.plot().axes
    alphas, scaled = path.lines[0].get_xdata(), (features - features.mean()) / features.std(ddof=0)
    peer = lasso_path(scaled, MTCARS.mpg - MTCARS.mpg.mean(), alphas=alphas, tol=1e-12)[1]
    for line, name in zip(path.lines, path.get_legend().get_texts(), strict=False):
        expected = peer[list(features).index(name.get_text())]
        np.testing.assert_allclose(line.get_ydata(), expected, atol=1e-6)
    alphas, mse = validation.lines[0].get_data()
    assert alphas[mse.argmin()] == found.alpha == validation.lines[-1].get_xdata()[0]
    assert len(sq.ridge(features, MTCARS.mpg, alpha=1).plot().axes) == 1


def test_the_checks_have_their_four_plots():
    from scipy.stats import norm

    axes = sq.fit("dist ~ speed", CARS).check(CARS).plot().axes
    peer = smf.ols("dist ~ speed", CARS).fit()
    sizes, hat = (
        peer.get_influence().resid_studentized_internal,
        peer.get_influence().hat_matrix_diag,
    )
    np.testing.assert_allclose(points(axes[0]), np.c_[peer.fittedvalues, peer.resid])
    quantiles = np.c_[norm.ppf((np.arange(50) + 0.5) / 50), np.sort(sizes)]
    np.testing.assert_allclose(np.sort(points(axes[1]), 0), quantiles)
    np.testing.assert_allclose(points(axes[2])[:, 1], np.sqrt(abs(sizes)))
    np.testing.assert_allclose(points(axes[3]), np.c_[hat, sizes])
