"""The same problems for few rows, in time and memory that grow with the rows times the columns."""

from functools import cached_property

import numpy as np

from squarely.kernels.lanes import Floats
from squarely.linear.penalised.problem import Problems, room_for, without_zeros

_HALF = 1e-7  # of float64's digits
_RUN = 12  # alphas that are solved on one choice of columns
_SPARE = 64  # idle columns that are offered to the kernel, at least


class WideProblems(Problems):
    """One set of rows, whose `cross` is a factor: (1, columns, rows)."""

    _wide = True

    def _edges(self) -> tuple[Floats, Floats]:
        factor = self._cross
        return np.einsum("sij,sij->si", factor, factor), factor[:, :-1] @ factor[0, -1]

    @cached_property
    def _room(self) -> Floats:
        """The factor of the gram."""
        return self._cross[:, :-1] * np.sqrt(self._shares * self._inverse)[:, :, None]

    @cached_property
    def _target(self) -> Floats:
        """What the factor multiplies, to give the pull."""
        target: Floats = self._cross[0, -1]
        return target / (np.linalg.norm(target) or 1.0)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(self._room[0].T @ self._room[0])
        return values, np.sqrt(abs(values)) * (self._target @ vectors)

    @cached_property
    def _even_spectrum(self) -> tuple[Floats, Floats, Floats]:
        roots = self._roots[0, :, None]
        factor = self._room[0] * roots
        values, vectors = np.linalg.eigh(factor.T @ factor)
        if values[:2].max() < _HALF * values[-1]:  # the intercept accounts for one 0
            _, lengths, turned = np.linalg.svd(np.linalg.qr(factor, "r"))  # which squares nothing
            values, vectors = without_zeros(lengths[::-1]) ** 2, turned[::-1].T
        else:
            values = without_zeros(values)
        return values[None], (self._target @ vectors)[None, None], (factor @ vectors * roots)[None]

    def _is_smooth(self, alphas: Floats) -> bool:
        """The scales that count are those of the largest columns, as many as there are rows."""
        l2 = np.sort(self.l2[self.free])[: len(self._target)]
        return not self.penalty.selects and len(l2) > 0 and max(1e-16 * l2[-1], 1e-200) < l2[0]

    def _follow(self, factor: Floats, l1: Floats, l2: Floats, out: Floats) -> bool:
        """Solve on the columns that are active or nearly so, until one of the rest is wanted."""
        point, pull, free = np.zeros(len(factor)), self.pull[0], self.free[0]
        chosen, done, sound = np.zeros_like(free), 0, True
        while done < len(out) and free.any():
            # Rounding, and a stable sort, keep the first of identical columns ahead.
            idle = np.flatnonzero(free & ~chosen)
            order = np.argsort(-self._excess(pull, l1[done])[idle].round(12), kind="stable")
            chosen[idle[order[: max(_SPARE, np.count_nonzero(point))]]] = True
            run = slice(done, done + _RUN)
            if 2 * chosen.sum() > len(chosen):  # too many for choosing to pay
                chosen, run = free, slice(done, None)
            used = np.flatnonzero(chosen)
            own, (room, gram) = factor[used], room_for(self.pull[0, used])
            gram[:], found = own @ own.T, np.tile(point[used], (len(out[run]), 1))
            sound &= super()._follow(room, l1[run].take(used, 1), l2[run].take(used, 1), found)
            pulls = (self._target - found @ own) @ factor.T
            slack = 1e-14 * (1 + abs(found).sum(1, keepdims=True))
            wanting = ((self._excess(pulls, l1[run]) > slack) & ~chosen).any(1)
            right = int(np.append(wanting, True).argmax())
            out[done : done + right, used] = found[:right]
            last = min(right, len(found) - 1)
            point[used], pull, done = found[last], pulls[last], done + right
            if right:  # or else the choice only grows, so that this ends
                chosen = point != 0
        return sound

    def _excess(self, pulls: Floats, l1: Floats) -> Floats:
        return (pulls if self.penalty.positive else abs(pulls)) - l1
