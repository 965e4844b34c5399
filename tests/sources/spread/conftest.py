import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def table():
    """Invented rows. They are sorted by `g`, so that most partitions lack some of its levels."""
    rng, n = np.random.default_rng(7), 600
    x, g = rng.normal(size=n), np.sort(rng.choice(list("dcba"), n))[::-1]
    year = rng.uniform(1990, 2025, n)
    y = 3 + 2 * x + (g == "b") + 0.01 * (year - 2000) ** 2 + rng.normal(size=n) * (1 + abs(x))
    x[[5, 300]] = np.nan
    w, firm = rng.integers(0, 5, n).astype(float), rng.integers(0, 25, n)
    return pd.DataFrame({"y": y, "x": x, "year": year, "g": g, "w": w, "firm": firm})
