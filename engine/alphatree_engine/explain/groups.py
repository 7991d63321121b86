"""Rows in groups, such as leaves, and what each group shows beside what was expected of it."""

from typing import Any

import numpy as np

from alphatree_engine.columns.series import factor
from alphatree_engine.compute.arrays import Floats, Ints

_Z = 1.959963984540054
_STUDENT = np.array([np.nan, 12.706204736, 4.302652730, 3.182446305, 2.776445105, 2.570581836, 2.446911851])
"""Student's 97.5% points for few degrees of freedom."""

Figures = dict[str, Any]
"""Columns by name, with an entry for each group. NaN is a figure that is not defined."""
Estimate = tuple[Floats, Floats, Floats]
"""A figure of each group, and the two ends of its 95% interval."""


def as_rows(figures: Figures) -> list[dict[str, Any]]:
    columns = [np.where(each == each, each, np.array(None)).tolist() for each in figures.values()]
    return [dict(zip(figures, row, strict=True)) for row in zip(*columns, strict=True)]


class Groups:
    """The rows that share a key. Only keys that occur have a group."""

    def __init__(self, keys: Ints, weights: Floats | None = None) -> None:
        self.keys, self.index = factor(keys)
        self.weights, self.n_rows = weights, np.bincount(self.index)
        self.n: Any = self.n_rows if weights is None else np.bincount(self.index, weights)
        self._shares = None if weights is None else weights / self.n[self.index]

    def sum(self, amounts: Any) -> Floats:
        return np.bincount(self.index, amounts if self.weights is None else amounts * self.weights).astype(np.float64)

    def mean(self, amounts: Any) -> Floats:
        means: Floats = self.sum(amounts) / self.n
        return means

    def any_of(self, amounts: Any) -> Any:
        """The amount of one row of each group."""
        picked = np.empty(len(self.keys), amounts.dtype)
        picked[self.index] = amounts
        return picked

    def centre(self, amounts: Floats) -> Floats:
        """The mean, which is exact where a group's amounts are all the same."""
        origins: Floats = self.any_of(amounts)
        return origins + self.mean(amounts - origins[self.index])

    @property
    def worth(self) -> Any:
        """How many equal rows each group is worth (Kish 1965), whatever the scale of the weights."""
        return self.n_rows if self._shares is None else 1 / np.bincount(self.index, np.square(self._shares))

    def mean_and_error(self, amounts: Floats) -> tuple[Floats, Floats]:
        """The mean and its standard error, which is NaN for a single row."""
        means = self.centre(amounts)
        gaps = amounts - means[self.index]
        unit = np.abs(gaps).max() or 1.0
        shares = 1 / self.n_rows[self.index] if self._shares is None else self._shares
        variances = np.bincount(self.index, np.square(gaps / unit * shares))
        return means, unit * np.sqrt(variances * self.worth / np.where(self.worth > 1, self.worth - 1, np.nan))

    def compare(self, expected: Floats, observed: Estimate) -> Figures:
        """The table of `leaves` or `calibration`, from each row's answer and one of the estimates below."""
        figure, low, high = observed
        unless_endless = np.where(np.isfinite(low) & np.isfinite(high), 0.0, np.nan)
        estimate = {"observed": figure, "low": low + unless_endless, "high": high + unless_endless}
        return {"n": self.n, "n_rows": self.n_rows, "expected": self.centre(expected), **estimate}

    def share(self, hits: Any) -> Estimate:
        """The share of hits, with Wilson's 95% interval."""
        shares, pull = self.mean(hits), _Z**2 / self.worth
        middle, half = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
        return shares, ((middle - half) / (1 + pull)).clip(0, shares), ((middle + half) / (1 + pull)).clip(shares, 1)

    def average(self, y: Floats) -> Estimate:
        """The mean, with Student's 95% interval."""
        means, errors = self.mean_and_error(y)
        half = errors * _student(np.floor(self.worth + 1e-9) - 1)
        return means, means - half, means + half

    def rate(self, counts: Floats, exposure: Floats) -> Estimate:
        """Events for each unit of exposure, with Byar's Poisson interval, widened where the counts vary more."""
        shares = (exposure if self.weights is None else exposure * self.weights) / self.sum(exposure)[self.index]
        own = counts / exposure
        rates = np.bincount(self.index, shares * own)
        # `step` is what one event adds to the rate.
        step = np.bincount(self.index, np.square(shares) / exposure)
        variances = np.bincount(self.index, np.square(shares * (own - rates[self.index])))
        step = np.maximum(step, variances / np.where(rates > 0, rates, 1))
        low, high = (
            step * events * np.maximum(1 - 1 / (9 * events) + z / (3 * np.sqrt(events)), 0) ** 3
            for events, z in ((np.maximum(rates / step, 1e-9), -_Z), (rates / step + 1, _Z))
        )
        return np.asarray(rates, np.float64), low, high

    def quantile(self, y: Floats, share: float) -> Estimate:
        """The quantile, between those of the shares that its rank may as well have (Woodruff 1952)."""
        order = np.lexsort((y, self.index))
        reached = (1 / self.n_rows[self.index] if self._shares is None else self._shares)[order].cumsum()
        last = self.n_rows.cumsum() - 1
        first, before = last + 1 - self.n_rows, np.append(0.0, reached[last[:-1]])

        def at(shares: Any) -> Floats:
            return np.asarray(y[order[reached.searchsorted(before + shares).clip(first, last)]])

        half = _Z * np.sqrt(share * (1 - share) / self.worth)
        reach = np.where(half <= min(share, 1 - share), 0.0, np.nan)
        middle = at(share - 1e-9) / 2 + at(share + 1e-9) / 2
        return middle, at(share - half - 0.5 / self.worth) + reach, at(share + half + 0.5 / self.worth) + reach


def _student(freedom: Floats) -> Floats:
    """Past the table, by the series in Abramowitz and Stegun 26.7.5."""
    terms = (_Z, (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96, 2.5558497, 1.5895341)
    series = np.polynomial.polynomial.polyval(1 / np.maximum(freedom, 1), terms)
    return np.where(freedom < len(_STUDENT), _STUDENT.take(freedom.astype(np.intp), mode="clip"), series)
