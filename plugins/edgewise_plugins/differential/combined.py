"""The default test: of each pair's direct association, and of what else its two ends share."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgewise import Fit, Note, Problem
from edgewise_plugins.differential.analytic import PAIRS_AT_ONCE, AnalyticTest, Scan
from edgewise_plugins.differential.changes import Tested, ends_of
from edgewise_plugins.differential.fisher import FisherTest
from edgewise_plugins.differential.values import ranked
from edgewise_plugins.solvers.layout import Array, blocks
from edgewise_plugins.statistics.triangle import pair_ends

_BINS = 1000


class Combined(AnalyticTest):
    """Tests each pair's partial correlation, and its plain one where no direct change explains it.

    The variables of a module stand in for its hidden cause, so adjusting a pair for its neighbours
    hides a cause that acts in one group only. The plain correlation shows that. It must also differ
    given the variables whose direct associations changed, so that one change is not reported all
    along the paths through it. The column ``measure`` says which of the two a row describes.
    Both are of the ranks' normal scores.
    """

    conditional = True

    def compare(self, problem: Problem, members: Mapping[str, Fit]) -> Fit:
        return super().compare(replace(problem, data=ranked(problem)), members)

    def _tested(self, test: FisherTest, scan: Scan) -> tuple[Tested, int]:
        p = scan.problem.data.n_variables
        scan = replace(scan, priority=_Priority(test, p))
        direct, _ = scan.of(test)
        # Only sure changes may explain others: any of a module's variables would explain it away.
        sure = direct.keys[direct.q_values <= self.fdr]
        changed = np.unique(ends_of(sure, p))
        unadjusted = test.given(changed[:0])
        plain, n_tested = scan.of(unadjusted)

        keys = np.sort(np.append(direct.keys, plain.keys[~np.isin(plain.keys, direct.keys)]))
        partials, first = _at(keys, direct, test, p)
        correlations, second = _at(keys, plain, unadjusted, p)
        if len(changed) and (low := second <= self.fdr).any():
            second[low] = np.maximum(second[low], _of(keys[low], test.given(changed), p)[1])
        # Simes's p-value, which costs nothing where the two tests agree.
        p_values = np.fmin(2 * np.fmin(first, second), np.fmax(first, second))
        n_tested = max(n_tested, len(keys))
        q_values = scan.q_values(keys, p_values, n_tested)

        found = q_values <= self.fdr
        is_plain = np.isnan(first) | (found & ~np.isin(keys, sure) & (second < first))
        measures = np.array(["partial-correlation", "correlation"], object)[is_plain.astype(int)]
        estimates = np.where(is_plain, correlations, partials)
        differs = np.isin(keys, plain.keys[plain.q_values <= self.fdr])
        notes = _if_explained(np.count_nonzero(differs & ~found & (second > self.fdr)))
        tests = estimates, p_values, q_values
        return Tested(keys, *tests, columns={"measure": measures}, notes=notes), n_tested


class _Priority:
    """Each pair's share of the false discovery rate, as a multiple of the mean share.

    Of millions of pairs, few are associated in any group, and only those can change. So half is
    shared evenly, and half in inverse proportion to the pair's rank by its correlation in all
    groups together. That does not depend on the difference if there is none, so the rate holds.
    """

    def __init__(self, test: FisherTest, p: int) -> None:
        self._test, self._p = test, p
        counts = np.zeros(_BINS + 1)
        for block in blocks(math.comb(p, 2), PAIRS_AT_ONCE):
            bins = self._bins(*pair_ends(np.arange(block.start, block.stop), p))
            counts += np.bincount(bins, minlength=len(counts))
        # A network has about as many edges as variables, so that many pairs share the first rank.
        shares = 1 / np.maximum(counts[::-1].cumsum()[::-1], p)
        self._weights = (1 + shares / np.average(shares, weights=counts)) / 2

    def __call__(self, keys: Array) -> Array:
        return self._weights[self._bins(*ends_of(keys, self._p))]

    def _bins(self, source: Array, target: Array) -> Array:
        return np.rint(_BINS * np.abs(self._test.pooled(source, target))).astype(np.intp)


def _if_explained(count: int) -> tuple[Note, ...]:
    message = (
        f"The plain correlations of {count:,} more pairs differ, but not given the variables whose "
        "direct associations changed. To list such pairs, use --test correlation"
    )
    return (Note("indirect changes", message),) if count else ()


def _at(keys: Array, held: Tested, test: FisherTest, p: int) -> tuple[Array, Array]:
    """The estimates and p-values of these pairs, tested again where they were not held."""
    estimates, p_values = np.empty((len(held.estimates), len(keys))), np.empty(len(keys))
    known = np.isin(keys, held.keys)
    estimates[:, known], p_values[known] = held.estimates, held.p_values
    if not known.all():
        estimates[:, ~known], p_values[~known] = _of(keys[~known], test, p)
    return estimates, p_values


def _of(keys: Array, test: FisherTest, p: int) -> tuple[Array, Array]:
    """The estimates and p-values of these pairs."""
    found = [test.test(*ends_of(keys[block], p)) for block in blocks(len(keys), PAIRS_AT_ONCE)]
    estimates, p_values = map(np.hstack, zip(*found, strict=True))
    return estimates, p_values
