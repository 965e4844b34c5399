"""Correct digits on NIST's linear regression sets, which must be in ../shared/reference/nist."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import squarely as sq

FOLDER = Path(__file__).parents[2] / "shared" / "reference" / "nist"


def digits(found, certified):
    error = np.max(np.abs(np.asarray(found) / certified - 1))
    return f"{np.clip(-np.log10(max(error, 1e-15)), 0, 15) + 0.0:.1f}"


def main():
    warnings.simplefilter("ignore")
    print("\n### Correct digits in the coefficients\n")
    if not FOLDER.exists():
        print(f"Skipped: there is no {FOLDER}.")
        return
    print("| set | Squarely | statsmodels | scikit-learn |\n|---|--:|--:|--:|")
    for name, case in json.loads((FOLDER / "certified.json").read_text()).items():
        data = pd.read_csv(FOLDER / f"{name}.csv", dtype=float, float_precision="round_trip")
        x, intercept = data[case["features"]].to_numpy(), case["intercept"]
        powers = np.hstack([x**k for k in range(1, case["degree"] + 1)])
        theirs = LinearRegression(fit_intercept=intercept).fit(powers, data.y)
        found = [
            sq.fit(x, data.y, degree=case["degree"], intercept=intercept).coef,
            sm.OLS(data.y, sm.add_constant(powers) if intercept else powers).fit().params,
            [*[theirs.intercept_] * intercept, *theirs.coef_],
        ]
        print(f"| {name} | {' | '.join(digits(each, case['coef']) for each in found)} |")
