"""What descent and penalised fits share: coefficients that need not be those of least squares."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from squarely.design import Coding
from squarely.design.saving import (
    decode_design,
    decode_moments,
    encode_design,
    encode_moments,
    nullable,
    numbers,
)
from squarely.errors import OptionError
from squarely.kernels.lanes import Floats
from squarely.linear.estimate import frozen
from squarely.linear.model import LinearModel
from squarely.linear.predictor import Predictor
from squarely.linear.surface import Surface
from squarely.modelfile import Json
from squarely.moments import Moments
from squarely.showing import Shown
from squarely.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Searched(LinearModel, Shown):
    """`centred` predicts, as `surface` describes it; `estimates` is the same model for the user."""

    centred: Floats
    estimates: Floats
    notes: tuple[str, ...]  # what was skipped or assumed in reading the data

    @property
    def coef(self) -> Floats:
        """The coefficients, in the order of `terms` and the units of the data."""
        return frozen(self.estimates)

    @property
    def aliased(self) -> list[str]:
        """The terms that earlier ones determine, whose coefficients are NaN."""
        return [self.coding.terms[at] for at in np.flatnonzero(np.isnan(self.coef))]

    @property
    def mse(self) -> float:
        """The mean squared residual, weighted if the fit is."""
        return float(self.surface.mse(self._loss)[0])

    @property
    def rmse(self) -> float:
        """The root of `mse`, in the units of the target."""
        return math.sqrt(self._loss[0]) / self.surface.target_scale

    @property
    def r2(self) -> float:
        """The share of the target's variation that is explained; uncentred with no intercept."""
        surface = self.surface
        if self.design.formula.intercept:
            total = surface.variance
        else:
            total = float(surface.losses(np.zeros_like(self.centred)[:, None])[0])
        return 1 - float(self._loss[0]) / (total or math.nan)

    def loss_at(self, coefs: Any) -> Floats:
        """The MSE on the fitted rows of other coefficients: shape (..., terms) gives (...).

        >>> import squarely as sq
        >>> sq.descend([1, 2, 3], [2, 4, 6]).loss_at([[0, 2], [1, 2]]).tolist()
        [0.0, 1.0]
        """
        given = np.asarray(coefs, float)
        if given.shape[-1:] != self.coef.shape:
            raise OptionError(
                f"The coefficients have the shape {given.shape}, but the model has "
                f"{len(self.coef):,} terms. Give one for each, along the last axis."
            )
        surface = self.surface
        losses = surface.losses(surface.from_user(given.reshape(-1, len(self.coef))))
        return surface.mse(losses).reshape(given.shape[:-1])[()]

    def table(self) -> Table:
        """`term` and `coef`.

        >>> import squarely as sq
        >>> sq.ridge([1, 2, 3], [2, 4, 6], alpha=3).table()["coef"].round(6).tolist()
        [2.0, 1.0]
        """
        return Table({"term": self.terms, "coef": self.coef})

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.coding, self.moments)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.coding, self.surface.form, self.centred, self.moments.census)

    @cached_property
    def _loss(self) -> Floats:
        return self.surface.losses(self.centred[:, None])

    def _encoded(self) -> Json:
        return {
            "design": encode_design(self.design),
            "terms": self.terms,
            "coef": nullable(self.coef),
            "centred": self.centred.tolist(),
            "moments": encode_moments(self.moments),
        }

    @staticmethod
    def _decoded(saved: Json) -> tuple[Coding, Moments, Floats, Floats, tuple[str, ...]]:
        design = decode_design(saved["design"])
        moments = decode_moments(saved["moments"], design.layout)
        coding = Coding.of(design, moments)
        size = len(coding.terms)
        coef = np.array(saved["coef"], float).reshape(size)
        return coding, moments, numbers(saved["centred"], 2, size), coef, ()
