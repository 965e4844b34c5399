"""Write the invented tables that the tutorial uses. None of their figures is a real measurement."""

from pathlib import Path

import numpy as np
import openpyxl
import polars as pl

HERE = Path(__file__).parent
rng = np.random.default_rng(2027)


def houses(rows):
    premium = {"Centre": 90, "Harbour": 140, "Hills": 40, "Suburbs": 0}
    district = rng.choice(list(premium), rows)
    area, age = rng.uniform(40, 180, rows).round(1), rng.integers(0, 60, rows)
    price = 60 + 2.9 * area - 1.1 * age + [premium[each] for each in district]
    price = (price + rng.normal(0, 24, rows)).round()
    return pl.DataFrame(
        {"area": area, "age": age, "district": district, "price": price.astype(int)}
    )


table = houses(120)
table[[7, 33, 80], "age"] = None
table[54, "area"] = None
table.write_csv(HERE / "houses.csv")
new = {"area": [75, 120, 90], "age": [10, 35, None], "district": ["Centre", "Harbour", "Hills"]}
pl.DataFrame(new).write_csv(HERE / "for-sale.csv")

standard = np.tile(np.repeat([1, 2, 5, 10, 20, 50, 100], 2), 3)
gain = np.repeat([0.98, 1.06, 1.01], 14)
signal = 0.3 + gain * standard * (1 - 0.0012 * standard) + rng.normal(0, 0.012 * standard)
columns = {
    "instrument": np.repeat(list("ABC"), 14),
    "standard": standard,
    "signal": signal.round(3),
}
pl.DataFrame(columns | {"weight": 1 / standard**2}).write_csv(HERE / "standards.csv")

(HERE / "daily").mkdir(exist_ok=True)
for day, shops in (1, ["East", "West"]), (2, ["East", "West"]), (3, ["East", "West", "Pier"]):
    shop, warmth = rng.choice(shops, 24), rng.normal(15 + 3 * day, 3, 24).round(1)
    sales = (20 + 4 * warmth + 25 * (shop == "Pier") + rng.normal(0, 6, 24)).round().astype(int)
    frame = pl.DataFrame({"shop": shop, "temperature": warmth, "sales": sales})
    frame.write_csv(HERE / "daily" / f"2026-06-0{day}.csv")

book = openpyxl.Workbook()
book.properties.creator = None
for row in ("面积（㎡）", "价格（万元）"), (50, 150), (70, 200), (90, 260), (110, 300), (130, 365):
    book.active.append(row)
book.save(HERE / "房价.xlsx")
