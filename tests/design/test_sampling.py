import pickle
from functools import partial
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from squarely.design import bind
from squarely.design.sampling import sample, sample_each


def measure(batch):
    return {"x": next(batch.columns()), "y": batch.target}


def pieces(columns, cuts):
    edges = [0, *sorted(cuts), len(columns["y"])]
    spans = [slice(a, b) for a, b in pairwise(edges) if a < b]
    return iter([{name: each[span] for name, each in columns.items()} for span in spans])


def table(rows):
    return {"x": np.arange(rows, dtype=float), "y": np.arange(rows) * 37.0 % 101}


def test_few_rows_are_all_kept_but_for_those_with_gaps():
    columns = table(10)
    columns["y"][3] = np.nan
    found = sample(bind("y ~ x", columns), measure, rank="y")
    assert found.is_whole and found.total == 9 and not found.notable.any()
    assert found.places.tolist() == found.columns["x"].tolist() == [0, 1, 2, 4, 5, 6, 7, 8, 9]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3000), max_size=6), st.integers(0, 9))
def test_the_chunks_do_not_matter_even_where_ranks_tie(cuts, seed):
    take = partial(sample, measure=measure, rank="y", size=300, seed=seed)
    whole, split = take(bind("y ~ x", table(3000))), take(bind("y ~ x", pieces(table(3000), cuts)))
    assert split.total == 3000
    np.testing.assert_array_equal(split.places, whole.places)
    np.testing.assert_array_equal(split.columns["x"], split.places)
    assert (
        split.places[split.notable].tolist() == np.flatnonzero(table(3000)["y"] == 100)[:3].tolist()
    )


def test_it_is_spread_evenly_and_follows_the_seed():
    data = bind("y ~ x", table(400_000))
    first, second = (sample(data, measure, seed=seed).places for seed in (0, 1))
    assert len(first) == len(second) == 2000
    assert len(np.intersect1d(first, second)) < 40  # 10 are expected
    for counts in (np.bincount(first // 40_000), np.bincount(first % 10)):
        assert ((counts - 200) ** 2 / 200).sum() < 27.9  # χ² with 9 degrees of freedom, at 0.001


def test_a_small_group_is_not_lost_beside_a_large_one():
    columns = table(50_000) | {"g": np.where(np.arange(50_000) % 10_000, "large", "small")}
    data = bind("y ~ x", pieces(columns, [7, 31_000]), groups="g")
    found = sample_each(data, {"large": measure, "small": measure})
    assert found["small"].places.tolist() == [0, 10_000, 20_000, 30_000, 40_000]
    assert (len(found["large"].places), found["large"].total) == (1000, 49_995)
    assert pickle.loads(pickle.dumps(found))["small"].is_whole
