"""Standardised rows in a random order, in bounded memory, whatever order the data is in.

Shuffling a window of a sorted file would still show descent one end of the data at a time. So rows
are dealt into hands that each come evenly from the whole of it.
"""

import tempfile
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.coding import recode
from squarely.errors import DataError
from squarely.kernels import threads
from squarely.kernels.across import padded
from squarely.kernels.inputs import read, readable
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import LONG, SCALE, SHIFT
from squarely.linear.descent.scaling import Scaling

_HAND = 1 << 18  # cells of standardised rows that are made at a time, to stay in the cache
_HELD = 1 << 21  # cells that may be held, and shuffled, in memory


class Hand(NamedTuple):
    rows: Floats  # each times the root of its weight, in whole lanes
    targets: Floats
    order: Indices
    longest: float  # the greatest squared length of a row


Hands = Generator[Hand, None, None]


def hands(data: Dataset, scaling: Scaling, seed: int) -> Hands:
    """Every row that counts in each epoch, for ever."""
    random = np.random.default_rng(seed)
    width = padded(len(scaling.surface.basis.order))
    size = max(64, _HAND // width)
    batches = data.batches()
    head = list(islice(batches, 2))
    if scaling.surface.n * width <= _HELD:
        cards = np.concatenate([_cards(scaling, batch) for batch in chain(head, batches)], 1)
        return _repeated(_hand(scaling, cards), size, random)
    if len(head) == 1:
        return _from_memory(scaling, head[0], size, random)
    return _from_disk(scaling, chain(head, batches), size, random)


def _repeated(hand: Hand, size: int, random: np.random.Generator) -> Hands:
    """Few rows are standardised once. A shuffled epoch is followed by the same one backwards,
    which cancels most of the noise of its order."""
    pairs = 1.0
    while True:
        there = random.permuted(hand.order[None].repeat(int(pairs), 0), axis=1)
        order = np.concatenate([there, there[:, ::-1]], 1).ravel()
        for top in range(0, len(order), 8 * size):
            yield hand._replace(order=order[top : top + 8 * size])
        pairs = min(1.3 * pairs, 1 + 4 * size / len(hand.order))


def _from_memory(scaling: Scaling, batch: Batch, size: int, random: np.random.Generator) -> Hands:
    """Each run of rows gives one to each hand."""
    count = -(-batch.rows // size)
    starts = np.arange(0, batch.rows, count)

    def deal(turns: Indices, seed: int, number: int) -> Hand:
        picked = starts + (turns + number) % count
        hand = _hand(scaling, _cards(scaling, batch.take(picked[picked < batch.rows])))
        np.random.default_rng([seed, number]).shuffle(hand.order)
        return hand

    while True:
        turns, seed = random.integers(count, size=len(starts)), int(random.integers(1 << 62))
        yield from threads.ordered(partial(deal, turns, seed), range(count))


def _from_disk(
    scaling: Scaling, batches: Iterable[Batch], size: int, random: np.random.Generator
) -> Hands:
    """Shuffled piles go to a private file, and each pile then gives a slice to each deal."""
    with tempfile.TemporaryFile() as file:
        piles, width = [], 0
        for pile in _piles(scaling, batches):
            piles.append((file.tell(), len(pile)))
            width = pile.shape[1]
            file.write(pile.take(random.permutation(len(pile)), 0).data)
        if sum(rows for _, rows in piles) != scaling.surface.n:
            raise DataError("The data changed while it was being read. Try again when it is still.")
        while True:
            for deal in random.permutation(len(piles)).tolist():
                parts = []
                for start, rows in piles:
                    first, last = (rows * k // len(piles) for k in (deal, deal + 1))
                    file.seek(start + 8 * width * first)
                    parts.append(file.read(8 * width * (last - first)))
                cards = np.frombuffer(b"".join(parts)).reshape(-1, width)
                order = random.permutation(len(cards))
                for top in range(0, len(order), size):
                    yield _hand(scaling, cards.take(order[top : top + size], 0).T.copy())


def _piles(scaling: Scaling, batches: Iterable[Batch]) -> Iterator[Floats]:
    waiting: list[Floats] = []
    for batch in batches:
        step = max(1, _HELD // 4 // (batch.design.layout.variables + len(batch.labels)))
        for top in range(0, batch.rows, step):
            waiting.append(_cards(scaling, batch.take(slice(top, top + step))).T)
            if sum(part.size for part in waiting) >= _HELD:
                yield np.concatenate(waiting)
                waiting = []
    if sum(part.size for part in waiting):
        yield np.concatenate(waiting)


def _cards(scaling: Scaling, batch: Batch) -> Floats:
    """A column for each row that counts: its weight, its shifted variables, its levels."""
    surface = scaling.surface
    form, variables = surface.form, surface.form.shape[1]
    halves = np.zeros((2, variables + len(batch.labels), batch.rows))
    cards: Floats = halves[0]
    cards[0] = 1.0
    read(list(map(readable, batch.arrays)), 0, 1, batch.rows, halves, int(batch.weights is None))
    if (form[SCALE] != 1.0).any():
        halves[:, :variables] *= form[SCALE, :, None]
    cards[:variables] -= (form[SHIFT] * form[SCALE])[:, None]
    long = np.flatnonzero(form[LONG])
    cards[long] += halves[1, long]
    for category, labels in enumerate(batch.labels):
        cards[variables + category] = recode(surface.coding.levels[category], labels)
    if surface.complete:
        return cards
    counts = (cards[0] > 0) & ~np.isnan(cards).any(0) & (cards[variables:] >= 0).all(0)
    return cards[:, counts]


def _hand(scaling: Scaling, cards: Floats) -> Hand:
    surface, count = scaling.surface, cards.shape[1]
    basis, variables = surface.basis, surface.form.shape[1]
    tile = np.empty((len(basis.layout.monomials), count))
    tile[0], tile[1:variables] = 1.0, cards[1:variables]
    for at, (left, right) in enumerate(basis.layout.products, variables):
        tile[at] = tile[left] * tile[right]
    size, entries = len(scaling.kept), basis.entries
    places = np.full(len(basis.order), size)  # baselines and aliased columns go to a spare row
    places[scaling.kept] = np.arange(size)
    places, codes = places[entries.columns], cards[variables:].astype(np.int64)
    fixed, varying = np.split(entries.sources, [entries.fixed])
    columns = np.zeros((size + 1, count))
    columns[places[fixed[:, 1]]] = tile[fixed[:, 0]]
    for source, start, *strides in varying.tolist():
        columns[places[start + np.dot(strides, codes)], np.arange(count)] = tile[source]
    columns, anchors = columns[:size], columns[scaling.anchors]
    targets = (tile[variables - 1] - scaling.start * anchors.sum(0)) / scaling.unit
    columns -= np.einsum("ja,ar->jr", scaling.slopes[0], anchors)
    columns *= 1.0 / scaling.sizes[:, None]
    if surface.coding.design.weights is not None:
        roots = np.sqrt(cards[0] * (surface.n / surface.weight))
        columns *= roots
        targets *= roots
    rows = np.zeros((count, padded(size)))
    rows[:, :size] = columns.T
    longest = float(np.einsum("jr,jr->r", columns, columns).max(initial=0.0))
    return Hand(rows, targets, np.arange(count), longest)
