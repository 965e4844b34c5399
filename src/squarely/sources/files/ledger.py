"""The rows that may be totals or averages, with the sums between them, and which of them are."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# What a row is called, where it is, and whether it was left out, or only on trust.
ENTRY = np.dtype(
    [("label", "u8"), ("kind", "U8"), ("line", "i8"), ("out", "?"), ("trusted", "?")], align=True
)
CHECKED = ["total", "blank", "average"]  # the kinds that sums can settle
_TOLERANCE = 0.005  # cells are often rounded after they were added up
_KEPT = 1000  # entries of earlier batches
_TRIED = 200  # entries of a batch that has many
_EFFORT = 300_000  # entries times rounds


class Verdict(NamedTuple):
    found: Mask
    grand: Mask  # of all the rows above
    usual: Mask  # whether most rows with this one's label were found
    namesakes: NDArray[np.intp]  # how many others have its label
    leading: bool  # whether subtotals come before their rows


class Ledger(NamedTuple):
    """A file in brief. Each entry has its cells, and a gap of other rows on either side."""

    entries: NDArray[Any]
    cells: Floats
    gaps: Floats  # the `moments` of each, so one more than there are entries

    @classmethod
    def empty(cls, columns: int) -> "Ledger":
        return cls(np.zeros(0, ENTRY), np.zeros((0, columns)), np.zeros((1, 4, columns)))

    def extended(self, entries: NDArray[Any], values: Floats, suspects: Mask) -> "Ledger":
        """With a batch's rows, of which the suspects are these entries."""
        starts = np.append(0, np.flatnonzero(suspects))
        gaps = np.zeros((len(starts), *self.gaps.shape[1:]))
        for column, cells in enumerate(values.T):  # one at a time, to spare memory
            present = np.isfinite(cells) & ~suspects
            data = np.where(present, cells, 0)
            gaps[:, :3, column] = np.add.reduceat([data, data**2, present], starts, axis=1).T
        gaps[0] += self.gaps[-1]
        return Ledger(
            np.append(self.entries, entries),
            np.vstack([self.cells, values[suspects]]),
            np.vstack([self.gaps[:-1], gaps]),
        )

    def shortened(self) -> "Ledger":
        """With only the latest entries, and the first, which may be the total of all."""
        old = slice(1, max(len(self.entries) - _KEPT, 1))
        data = moments(self.cells[old][~self.entries["out"][old]]).sum(0)
        gaps = np.delete(self.gaps, old, 0)
        gaps[1:2] += data + self.gaps[old].sum(0)
        return Ledger(np.delete(self.entries, old), np.delete(self.cells, old, 0), gaps)

    def judge(self, ended: bool) -> Verdict:
        """Find the totals in rounds: each one found is left out of the sums, and ends a section."""
        entries, kinds = self.entries, self.entries["kind"]
        backwards = Ledger(entries[::-1], self.cells[::-1], self.gaps[::-1].copy())
        backwards.gaps[0, 3] += not ended  # more rows may follow
        _, labels, counts = np.unique(entries["label"], return_inverse=True, return_counts=True)
        rows = self.gaps[:, 2].max(1).cumsum()
        top, bottom = rows[:-1] == 0, ended & (rows[:-1] == rows[-1])
        checked = np.isin(kinds, CHECKED)
        found = entries["out"] & ~entries["trusted"]
        above, below, grand, certain, copies, strong = np.zeros((6, len(found)), np.bool_)
        for _ in range(max(_EFFORT // len(found), 3)):
            up, down = self._matches(found), backwards._matches(found[::-1])[:, ::-1]
            up, down = up & checked, down & (kinds == "total")
            above, below = above | up[0], below | down[0]
            grand, copies = grand | up[1], copies | up[2] | down[2]
            strong = strong | up[3] | down[3]
            certain = certain | (up[1] & bottom) | (down[1] & top)
            more = found | certain | ((above | below) & (kinds != "blank"))
            more |= copies & (kinds == "total") & more.any()
            if (more == found).all():
                break
            found = more
        # A label that seldom marks a total is a level like any other, and has met with chance.
        judged = found | ended | (np.arange(len(found)) < len(found) - 1)
        usual = (2 * np.bincount(labels, found) > np.bincount(labels, judged))[labels]
        alone = counts[labels] == 1
        usual &= ~alone | (10 * (found & usual).sum() >= len(counts))
        # Small whole numbers often agree by chance, so most entries must agree, or all of a few.
        tried = (judged & checked).sum()
        most = found.sum() >= min(tried, max(tried // 2 + 1, 4))
        usual &= most | (usual & (strong | entries["out"])).any()
        certain &= usual | alone | (strong & (kinds != "average"))
        # Nothing speaks against a row of zeros, or the sum of columns that were not read.
        unknown = self.gaps[:-1, 3].any(1) | ~np.nan_to_num(self.cells).any(1)
        found = ((found | unknown) & usual) | certain
        leading = (below & found).sum() > (above & found).sum()
        return Verdict(found, grand & found, usual, counts[labels] - 1, bool(leading))

    def _matches(self, found: Mask) -> Mask:
        """Which entries sum up a section above; all above; just one row; and in many digits."""
        matches = np.zeros((4, len(found)), np.bool_)
        cells, averages = self.cells[~found], self.entries["kind"][~found] == "average"
        slack = np.where(averages[:, None], rounding(cells), 0)
        filled = np.isfinite(cells) & (cells != 0)
        digits = np.log10(np.clip(np.abs(cells) / rounding(cells) / 2, 1, 100))
        for span, whole in self._spans(found):
            sums, squares, counts, unread = np.moveaxis(span, 1, 0)
            expected = np.where(averages[:, None], sums / counts, sums)
            known = filled & (unread == 0)
            agree = known & near(cells, expected, slack)
            if averages.any():  # any row is near the mean of a column that hardly varies
                spread = squares / counts - expected**2 * (1 + 1e-12)
                idle = spread <= (0 if whole else 100 * (cells - expected) ** 2)
                idle &= agree & averages[:, None]
                agree, known = agree & ~idle, known & ~idle
            # A sum that is larger than any of its terms is hardly there by chance.
            telling = (agree & (sums**2 > 1.02 * squares)).any(1) & ~averages
            share, several = agree.sum(1) / known.sum(1), counts.max(1) > 1
            most = several & (share > 0.5)
            matches[0, ~found] |= (most & ~(averages & whole)) | (telling & (share == 0.5))
            matches[1, ~found] |= most & whole
            matches[2, ~found] |= ~several & (share == 1)
            matches[3, ~found] |= most & (digits.sum(1, where=agree) >= 2)
        return matches

    def _spans(self, found: Mask) -> Iterator[tuple[Floats, bool]]:
        """What each entry not yet found may sum up, and whether that starts at the top."""
        places, at = np.arange(len(found)), np.flatnonzero(~found)
        own = moments(np.where(found[:, None], np.nan, self.cells))
        plain = self.gaps[:-1].cumsum(0)
        after = np.vstack([plain + own.cumsum(0), np.zeros_like(own[:1])])  # -1 is the top
        before = after[:-1] - own
        # The first of the entries that stand together, as a subtotal and an average do.
        first = np.maximum.accumulate(np.where(self.gaps[:-1, 2].any(1), places, 0))
        order = np.argsort(self.entries["label"], kind="stable")
        alike = np.full(len(found), -1)
        same = np.diff(self.entries["label"][order]) == 0
        alike[order[1:][same]] = order[:-1][same]
        total = np.append(-1, np.maximum.accumulate(np.where(found, places, -1)))
        yield plain[at], True
        yield before[at], True
        yield before[first[at]], True
        # Its section starts after the last entry, the last total, or the last of its label.
        yield self.gaps[first[at]], False
        yield before[at] - after[total[first[at]]], False
        yield before[at] - after[alike[at]], False
        yield before[at] - after[np.append(-1, at)[:-1]], False


def needless(entries: NDArray[Any], values: Floats, suspects: Mask) -> Mask:
    """Most entries of the labels that their first rows show to be levels, which spares time."""
    skipped = np.zeros(len(entries), np.bool_)
    if len(entries) > 2 * _TRIED:
        stop, first = np.flatnonzero(suspects)[_TRIED], entries[:_TRIED]
        trial = Ledger.empty(values.shape[1]).extended(first, values[:stop], suspects[:stop])
        verdict = trial.judge(ended=False)
        levels = first["label"][~verdict.usual & (verdict.namesakes > 20)]
        skipped[_TRIED:-20] = np.isin(entries["label"][_TRIED:-20], np.unique(levels))
    return skipped


def moments(values: Floats) -> Floats:
    """For each row: its values, their squares, their counts, and whether they were left unread."""
    present = np.isfinite(values)
    data = np.where(present, values, 0)
    return np.stack([data, data**2, present, np.zeros_like(data)], axis=1)


def near(cells: Floats, expected: Floats, slack: Floats | float) -> Mask:
    close = np.abs(cells - expected) <= np.maximum(_TOLERANCE * np.abs(expected), slack)
    return np.asarray(close & np.isfinite(expected))


def rounding(cells: Floats) -> Floats:
    """How far each cell may be from what it was before it was rounded to its digits."""
    slack = np.zeros_like(cells)
    for digits in range(8, -1, -1):
        slack[np.round(cells, digits) == cells] = 0.5001 * 10.0**-digits
    return slack
