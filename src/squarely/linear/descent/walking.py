"""The descent itself: one loop, over steps whose gradients come from Moments or from rows."""

import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from squarely.design import Dataset
from squarely.design.options import check_number, check_seed
from squarely.errors import DivergenceError, OptionError
from squarely.kernels.across import padded
from squarely.kernels.descent import (
    ANSWER,
    GRADIENT,
    MARK,
    STEP,
    Rule,
    Walk,
    batch_steps,
    row_steps,
)
from squarely.kernels.lanes import WIDTH, Floats, Indices
from squarely.linear.descent.dealing import hands
from squarely.linear.descent.scaling import Scaling

# Every one of the first 200 steps is recorded, and then each is 3% later than the last.
_MARKS = np.concatenate([np.arange(200), 200 * 1.03 ** np.arange(1200)]).astype(np.int64)
_GENTLE = 0.1  # a rate of 0.5 would solve one feature in a step, and leave nothing to watch
_PLAIN = 80  # steps for an error to fall by e, past which momentum is added
_EXPLODED = 1e6  # times the first loss


@dataclass(frozen=True)
class Settings:
    """What `descend` documents. None means to choose from the data."""

    batch_size: int | None = None
    learning_rate: float | None = None
    momentum: float | None = None
    schedule: str | None = None
    max_steps: int | None = None
    tol: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("batch_size", self.batch_size, "a number of rows, from 1", 1)
        check_number("learning_rate", self.learning_rate, "above 0, such as 0.1", 1e-300)
        check_number("momentum", self.momentum, "from 0 to under 1, such as 0.9", 0.0, 1 - 1e-16)
        check_number("max_steps", self.max_steps, "a whole number from 1 to 10^15", 1, 1e15)
        check_number("tol", self.tol, "0 or more, such as 1e-6", 0.0)
        check_seed(self.seed)
        if self.schedule not in (None, "constant", "decay"):
            raise OptionError(f"schedule cannot be {self.schedule!r}. Choose constant or decay.")


class Walker:
    """It starts at 0 in the standard units of `scaling`. `rule` is that of its first step."""

    rule: Rule

    def __init__(self, scaling: Scaling, settings: Settings) -> None:
        self.scaling, self.settings, self.size = scaling, settings, len(scaling.kept)
        size = settings.batch_size
        self.batch_size = int(size) if size and size < scaling.surface.n and self.size else None
        self.last = int(settings.max_steps or self._enough_steps())
        width, marks = padded(self.size), _MARKS[: np.searchsorted(_MARKS, self.last) + 2]
        state, trail = np.zeros((5, width)), np.zeros((len(marks), width))
        self.walk = Walk(state, np.array([0, 1, 0]), marks, trail)

    @property
    def steps(self) -> int:
        return int(self.walk.clock[STEP])

    @property
    def answer(self) -> Floats:
        return self.walk.state[ANSWER, : self.size]

    def trail(self) -> tuple[Indices, Floats]:
        """The recorded steps, which end with the last, and the answer at each."""
        count = self.walk.clock[MARK]
        count -= self.walk.marks[count - 1] == self.steps
        points = np.vstack([self.walk.trail[:count, : self.size], self.answer])
        return np.append(self.walk.marks[:count], self.steps), points

    def run(self, data: Dataset, least: float) -> bool:
        """Walk until converged, and say whether that was in time. `least` is the least loss."""
        moves = self.batch_size and self.scaling.gradient.any()  # a constant target needs no step
        rounds = self._by_rows(data, least) if moves else self._by_moments()
        with closing(rounds):
            while not (converged := next(rounds)) and self.steps < self.last:
                pass
        return converged

    def _enough_steps(self) -> int:
        """As many as take a few seconds, and at least 100 epochs."""
        width = padded(self.size + 1)
        if self.batch_size:
            return max(100 * self.scaling.surface.n, 1_000_000_000 // width) // self.batch_size
        return max(10_000, min(10_000_000, 10_000_000_000 // width**2))

    def _by_moments(self) -> Generator[bool, None, None]:
        scaling, settings, size = self.scaling, self.settings, self.size
        rate = settings.learning_rate or round_down(min(_GENTLE, 1 / scaling.steepest))
        momentum, ahead = settings.momentum or 0.0, False
        untuned = settings.learning_rate is None and settings.momentum is None
        if untuned and settings.schedule != "decay" and rate * scaling.flattest * _PLAIN < 1:
            rate = round_down(1 / scaling.steepest)
            pace = math.sqrt(rate * scaling.flattest)
            momentum, ahead = 1 - round_down(2 * pace / (1 + pace)), True
        rule = self.rule = self._rule(rate, momentum, ahead, settings.schedule == "decay")
        if rate >= (limit := 2 * (1 + momentum) / scaling.steepest * (1 - 1e-12)):
            raise self._diverged(limit)
        curvature = np.zeros((size, padded(size)))
        curvature[:, :size], self.walk.state[GRADIENT, :size] = scaling.curvature, scaling.gradient
        # No coefficient is further from its end than the gradient over the least curvature.
        tol = 1e-14 if settings.tol is None else min(float(settings.tol), 1e100)
        flat = (tol * scaling.flattest) ** 2
        each = 3e-5 + 2e-6 * curvature.size / WIDTH
        most = 1 + 200_000_000 // (curvature.size + 500)  # steps, so that Ctrl-C is heard
        while True:
            count = min(max(self.steps, 200), most, self.last - self.steps)
            yield batch_steps(count * each, self.walk, rule, curvature, flat, self.steps + count)

    def _by_rows(self, data: Dataset, least: float) -> Generator[bool, None, None]:
        scaling, settings, size = self.scaling, self.settings, self.batch_size or 1
        decays = settings.schedule != "constant"
        goal = least + (1e-5 if settings.tol is None else settings.tol) * max(least, 1e-7)
        longest, rows = 0.0, 0
        with closing(hands(data, scaling, settings.seed)) as dealt:
            for hand in dealt:
                longest, rows = max(longest, hand.longest), rows + len(hand.order)
                limit = self._stable_rate(longest)
                rate = settings.learning_rate or round_down(min(_GENTLE, limit / 2))
                rule = self._rule(rate, settings.momentum or 0.0, False, decays)
                if not self.steps:
                    self.rule = rule
                seconds = len(hand.order) * (1e-5 + 1.5e-5 / size) * hand.rows.shape[1] / WIDTH
                row_steps(seconds, self.walk, rule, *hand[:3], size, self.last)
                with np.errstate(all="ignore"):
                    loss = scaling.loss(self.answer)
                if not loss < _EXPLODED or (rate > limit and self.steps == self.last and loss > 1):
                    break
                yield loss <= goal
            while rows < scaling.surface.n:  # the advice must hold for the rows to come as well
                hand = next(dealt)
                longest, rows = max(longest, hand.longest), rows + len(hand.order)
        raise self._diverged(self._stable_rate(longest))

    def _stable_rate(self, longest: float) -> float:
        """A mini-batch's curvature lies between that of all the rows and that of the longest."""
        steepest = self.scaling.steepest
        steepest += max(2 * longest - steepest, 0.0) / (self.batch_size or 1)
        return 2 * (1 - (self.settings.momentum or 0.0)) / steepest

    def _rule(self, rate: float, momentum: float, ahead: bool, decays: bool) -> Rule:
        # The rate holds for about as long as the slowest direction needs to make headway.
        decay = round_down(rate * self.scaling.flattest / (1 - momentum) / 2) if decays else 0.0
        return Rule(float(rate), float(momentum), ahead, decay)

    def _diverged(self, limit: float) -> DivergenceError:
        sure = "that is sure to be stable" if self.batch_size else "that is stable"
        return DivergenceError(
            f"Gradient descent diverges with a learning rate of {self.rule.rate:g}: each step "
            f"overshoots, and the loss grows. The largest rate {sure} for this data is "
            f"{round_down(limit * (1 - 1e-9), 3):g}. Use about half of that, or leave the rate out "
            "to have it chosen."
        )


def round_down(value: float, digits: int = 2) -> float:
    """To few digits: easier to read, and the same whatever LAPACK's last bits were."""
    exponent = math.floor(math.log10(value)) - digits + 1
    return float(f"{math.floor(value / 10.0**exponent * (1 + 1e-13))}e{exponent}")
