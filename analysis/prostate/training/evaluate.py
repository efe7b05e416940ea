"""Held-out predictions as figures, with chance levels and with intervals from resampling patients."""

from dataclasses import dataclass

import numpy as np

from analysis.core.arrays import Array
from analysis.core.cards import Score
from analysis.prostate.training.cross_validation import Examples
from analysis.stats.intervals import percentile_interval

ROUNDS = 1000
RETRIEVAL = ("R@1", "P@10", "MAP@10")


@dataclass(frozen=True)
class Estimate:
    draws: Array  # the figure itself, then its value in each resampling
    chance: float | None

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> tuple[float, float]:
        return percentile_interval(self.draws[1:])

    def __sub__(self, other: "Estimate") -> "Estimate":
        has_chance = self.chance is not None and other.chance is not None
        return Estimate(
            self.draws - other.draws, (self.chance or 0) - (other.chance or 0) if has_chance else None
        )

    def score(self, name: str, measured_on: str) -> Score:
        return Score(
            name=name, value=self.value, interval=self.interval, chance=self.chance, measured_on=measured_on
        )


class Scorer:
    """Every figure shares the same resamplings, so differences are paired. Repeats are averaged."""

    def __init__(self, labels: Array, patients: Array) -> None:
        names, patient = np.unique(patients, return_inverse=True)
        counts = np.random.default_rng(0).multinomial(len(names), np.ones(len(names)) / len(names), ROUNDS)
        weights = np.vstack([np.ones(len(names)), counts])[:, patient]
        self.positive = labels == 1
        self.weights = weights[(weights @ self.positive > 0) & (weights @ ~self.positive > 0)]
        self.prevalence = float(self.positive.mean())

    @classmethod
    def of_exams(cls, examples: Examples, rows: Array | None = None) -> "Scorer":
        patients = np.unique(examples.patients, return_inverse=True)[1]
        return cls(examples.by_exam(examples.outcomes, rows), examples.by_exam(patients, rows))

    def describe(self) -> str:
        return f"{len(self.positive)} examinations ({self.positive.sum()} significant)"

    def _mean(self, values: Array, rows: Array | slice = slice(None)) -> Array:
        weights = self.weights[:, rows]
        return np.asarray(weights @ values[..., rows].mean(axis=0) / weights.sum(axis=1))

    def auc(self, scores: Array) -> Estimate:
        yes, no = self.weights[:, self.positive], self.weights[:, ~self.positive]
        wins = np.zeros(len(yes))
        for row in scores:
            order = np.argsort(row[~self.positive])
            below = np.pad(no[:, order].cumsum(axis=1), [(0, 0), (1, 0)])
            for side in ("left", "right"):  # a tie is half a win
                places = row[~self.positive][order].searchsorted(row[self.positive], side)
                wins += (yes * below[:, places]).sum(axis=1) / (2 * len(scores))
        return Estimate(wins / (yes.sum(axis=1) * no.sum(axis=1)), 0.5)

    def decisions(self, probabilities: Array, threshold: float) -> dict[str, Estimate]:
        """Chance is that of calling as many cases, at random."""
        called, prevalence = probabilities >= threshold, self.prevalence
        share = float(called.mean())
        hits, calls, cancers = (self._mean(v) for v in (called & self.positive, called, self.positive[None]))
        return {
            "accuracy": Estimate(
                self._mean(called == self.positive), share * prevalence + (1 - share) * (1 - prevalence)
            ),
            "precision": Estimate(hits / calls.clip(1e-9), prevalence),
            "recall": Estimate(hits / cancers, share),
            "F1": Estimate(2 * hits / (calls + cancers), 2 * share * prevalence / (share + prevalence)),
        }

    def retrieval(self, found: Array, chance: Array) -> dict[str, Estimate]:
        """The mean over the two classes, since the commoner one would flatter any search."""

        def balanced(values: Array) -> Array:
            return np.asarray((self._mean(values, self.positive) + self._mean(values, ~self.positive)) / 2)

        return {
            name: Estimate(balanced(found[:, n]), float(balanced(chance[:, n])[0]))
            for n, name in enumerate(RETRIEVAL)
        }

    def biopsies(self, probabilities: Array, threshold: float) -> dict[str, Estimate]:
        spared = probabilities < threshold
        return {
            "biopsies avoided": Estimate(self._mean(spared), None),
            "cancers missed": Estimate(self._mean(spared, self.positive), float(spared.mean())),
        }

    def flagged(self, probabilities: Array, threshold: float) -> dict[str, Estimate]:
        """At the threshold; and at the highest one that still flags 90% of these men's cancers."""
        sensitive = np.quantile(probabilities[:, self.positive], 0.1, axis=1, method="lower", keepdims=True)
        called, called_for_90 = probabilities >= threshold, probabilities >= sensitive
        others = "Share of men without significant cancer who are flagged"
        return {
            "Share of men with significant cancer who are flagged": Estimate(
                self._mean(called, self.positive), None
            ),
            others: Estimate(self._mean(called, ~self.positive), None),
            f"{others}, with 90% of cancers flagged": Estimate(
                self._mean(called_for_90, ~self.positive), 0.9
            ),
        }

    def brier(self, probabilities: Array) -> Estimate:
        return Estimate(
            self._mean((probabilities - self.positive) ** 2), self.prevalence * (1 - self.prevalence)
        )
