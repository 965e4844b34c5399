"""Each command on a small file, whole process, beside the shortest script of its fastest peer."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, check_output
from sys import executable

import numpy as np
import polars as pl

from benchmarks.harness import SQUARELY, compare, heading

LINEAR, CLASSES = "y ~ a + b + c", "g ~ a + b + c"
READ = "import polars as pl; d = pl.read_csv('d.csv'); X = d['a', 'b', 'c']; "
DS = READ + "import polars_ds as ds; "
OLS = "import pandas as pd; from statsmodels.formula.api import ols; d = pd.read_csv('d.csv'); "
REFIT = OLS + f"print(ols('{LINEAR}', pd.concat([d, d])).fit().bse['a'])"


def learner(module, call, target="y"):
    name = call.partition("(")[0]
    return READ + f"from sklearn.{module} import {name}; m = {call}.fit(X, d['{target}']); "


# The command, where its answer is in its JSON, the peer, and a script that prints that answer.
CASES = [
    (
        ["fit", LINEAR, "d.csv"],
        lambda found: found["std_err"][1],
        "polars-ds",
        DS + "print(d.select(ds.lin_reg_report(*'abc', target='y', add_bias=True))"
        ".unnest(pl.all())['std_err'][0])",
    ),
    (
        ["fit", LINEAR, "d.csv", "--se", "HC3", "--anova", "2"],
        lambda found: found["std_err"][1],
        "statsmodels",
        "import pandas as pd; from statsmodels.formula.api import ols; "
        "from statsmodels.stats.anova import anova_lm; "
        f"m = ols('{LINEAR}', pd.read_csv('d.csv')).fit(cov_type='HC3'); anova_lm(m, typ=2); "
        "print(m.bse['a'])",
    ),
    (
        ["score", "m.json", "d.csv"],
        lambda found: found["mse"],
        "Polars",
        READ + "import json; k = json.load(open('m.json'))['coef']; "
        "print(((d['y'] - k[0] - k[1] * d['a'] - k[2] * d['b'] - k[3] * d['c']) ** 2).mean())",
    ),
    (
        ["predict", "m.json", "d.csv", "-o", "out.csv"],
        None,
        "Polars",
        READ + "import json; k = json.load(open('m.json'))['coef']; "
        "d.with_columns(p=k[0] + k[1] * d['a'] + k[2] * d['b'] + k[3] * d['c']).write_csv('o.csv')",
    ),
    (
        ["update", "m.json", "d.csv", "--force", "-o", "new.json"],
        lambda found: found["std_err"][1],
        "statsmodels",
        REFIT,
    ),
    (
        ["merge", "m.json", "m.json", "--force", "-o", "new.json"],
        lambda found: found["std_err"][1],
        "statsmodels",
        REFIT,
    ),
    (
        ["invert", "line.json", "1"],
        lambda found: np.ravel(found["x"])[0],
        "statsmodels",
        OLS + "k = ols('y ~ a', d).fit().params; print((1 - k['Intercept']) / k['a'])",
    ),
    (
        ["compare", "line.json", "m.json"],
        lambda found: found["f"][1],
        "statsmodels",
        OLS + f"print(ols('{LINEAR}', d).fit().compare_f_test(ols('y ~ a', d).fit())[0])",
    ),
    (
        ["descend", LINEAR, "d.csv"],
        lambda found: found["coef"][1],
        "scikit-learn",
        learner("linear_model", "SGDRegressor(random_state=0)") + "print(m.coef_[0])",
    ),
    (
        ["ridge", LINEAR, "d.csv"],
        lambda found: found["coef"][1],
        "scikit-learn",
        learner("linear_model", "RidgeCV()") + "print(m.coef_[0])",
    ),
    (
        ["lasso", LINEAR, "d.csv"],
        lambda found: found["coef"][1],
        "scikit-learn",
        learner("linear_model", "LassoCV()") + "print(m.coef_[0])",
    ),
    (
        ["logistic", CLASSES, "d.csv"],
        lambda found: np.ravel(found["coef"])[1],
        "scikit-learn",
        learner("linear_model", "LogisticRegression(C=1e9)", "g") + "print(m.coef_[0, 0])",
    ),
    (
        ["knn", CLASSES, "d.csv"],
        None,
        "scikit-learn",
        learner("neighbors", "KNeighborsClassifier()", "g"),
    ),
    (
        ["tree", CLASSES, "d.csv"],
        None,
        "scikit-learn",
        learner("tree", "DecisionTreeClassifier()", "g"),
    ),
    (
        ["kmeans", "d.csv", "-k", "3", "--columns", "a,b,c"],
        lambda found: found["inertia"],
        "scikit-learn",
        learner("cluster", "KMeans(3, n_init=10, random_state=0)") + "print(m.inertia_)",
    ),
    (
        ["pca", "d.csv", "--columns", "a,b,c"],
        lambda found: found["explained_variance"][0],
        "scikit-learn",
        learner("decomposition", "PCA()") + "print(m.explained_variance_[0])",
    ),
]


def main():
    heading("Each command, on 500 rows")
    with tempfile.TemporaryDirectory() as folder:
        # As after an ordinary install, Python keeps the bytecode of what it imports.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        run = partial(check_output, cwd=folder, env=environment, stderr=DEVNULL, text=True)
        a, b, c, noise = np.random.default_rng(0).normal(size=(4, 500)).round(4)
        y = (2 * a - b + c + 2 * noise).round(4)
        columns = {"a": a, "b": b, "c": c, "y": y, "g": np.where(y > 0, "yes", "no")}
        pl.DataFrame(columns).write_csv(Path(folder, "d.csv"))
        run([*SQUARELY, "fit", LINEAR, "d.csv", "--save", "m.json"])
        run([*SQUARELY, "fit", "y ~ a", "d.csv", "--save", "line.json"])
        for words, answer, peer, source in CASES:
            ours, theirs = [*SQUARELY, *words], [executable, "-c", source]
            if answer:  # the searches stop at different places, and choose their own penalties
                found = answer(json.loads(run([*ours, "--json"])))
                np.testing.assert_allclose(found, float(run(theirs)), 0.05)
            label = words[0] + ", HC3 and ANOVA" * ("HC3" in words)
            compare(label, partial(run, ours), {peer: partial(run, theirs)}, 2)
