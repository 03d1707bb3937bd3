"""Allow for what samples share, in the way that suits the method."""

from dataclasses import replace

import numpy as np

from edgewise import Analysis, Dataset, InputError, Runner, Step, listing
from edgewise_plugins.checks.base import SampleCheck, group_masks, within_groups
from edgewise_plugins.datatypes.summary import name_order, spread
from edgewise_plugins.hidden.causes import find_causes
from edgewise_plugins.hidden.describing import explaining, related_note, summary
from edgewise_plugins.hidden.relatives import MOST_SAMPLES, families, find_relatives, inflation
from edgewise_plugins.hidden.table import Ordered, has_known_design, without_sharing
from edgewise_plugins.statistics.ranks import normal_scores

_GLANCE = 128
"""How many variables are looked at for a method that leaves the values as they are."""
_FEWEST_FAMILIES = 8
_NOTABLE = 1.1
"""Below this inflation, a method that leaves the values gives its published result."""


class SharedCauses(Step):
    """Says whether hidden causes, such as batches or cell types, are taken out of the table.

    By default they are for ``search``, and for penalised Gaussian methods with their default
    selector. Wherever this step is listed, it acts last.
    """

    keep: bool = False
    """Leave them in the network, and only describe them."""

    def apply(self, data: Dataset, analysis: Analysis) -> Dataset:
        return data


class Sharing(SampleCheck):
    """Takes hidden causes and related samples out of the table, or lowers its sample size."""

    def examine(self, data: Dataset, analysis: Analysis) -> Dataset:
        assert analysis.method is not None
        asked = next((step for step in analysis.prepare if isinstance(step, SharedCauses)), None)
        other = data.types != "continuous"
        # Groups are compared, and series are modelled, as they were measured.
        is_whole = data.groups is None and data.ticks is None and analysis.split is None
        if asked and not asked.keep and (other.any() or not is_whole):
            reason = f"{listing(data.variables[other], 3)} are not continuous"
            raise InputError(
                "step 'shared-causes' needs one table of continuous variables, but "
                f"{reason if other.any() else 'the samples are in groups or series'}. Leave it "
                "out, and name the causes that you know under 'adjust'."
            )
        by_default = analysis.method.removes_causes(analysis)
        if is_whole and not other.any() and (by_default or (asked and not asked.keep)):
            with Runner(jobs=analysis.jobs) as runner:
                return without_sharing(data, runner.map, keep_causes=bool(asked and asked.keep))
        if asked:
            data = replace(data, hidden_share=0.0)
        measured = np.flatnonzero(~np.isin(data.types, ["binary", "categorical"]))
        some = data.select(measured[spread(len(measured), _GLANCE)])
        if not has_known_design(data) and data.n_samples <= MOST_SAMPLES:
            data = _counting_relatives(data, some)
        return _naming_causes(data, some) if is_whole else data


def _counting_relatives(data: Dataset, some: Dataset) -> Dataset:
    """Lower each group's sample size, and let resampling keep a family of repeats together."""
    inflations, roots = np.ones(data.n_samples), np.arange(data.n_samples)
    for rows in map(np.flatnonzero, group_masks(data)):
        table = Ordered.of(normal_scores(some.dense()[rows]))
        if relatives := find_relatives(table.rows):
            samples = rows[table.samples]
            inflations[rows], roots[samples] = inflation(relatives), samples[families(relatives)]
    if inflations.max() < _NOTABLE:
        return data
    subjects = np.unique(data.samples.to_numpy(str)[roots], return_inverse=True)[1]
    sizes = np.bincount(subjects)
    data = data.inflated(inflations)
    if sizes.max() <= data.n_samples / _FEWEST_FAMILIES:
        data = replace(data, subjects=subjects)
    worth = f"makes the {data.n_samples:,} samples count as {data.sample_size:,.0f}"
    return related_note(data, np.flatnonzero(sizes[subjects] > 1), worth)


def _naming_causes(data: Dataset, some: Dataset) -> Dataset:
    some = some.select(some.types == "continuous").take(
        name_order(data)[spread(data.n_samples, 400)]
    )
    table = Ordered.of(normal_scores(within_groups(some)))
    causes = find_causes(table.rows, min(data.sample_size, some.n_samples))
    if causes is None or causes.count < 1:
        return data
    explained = explaining(some.metadata.take(table.samples), table.rows.T @ causes.weights)
    message = (
        f"{summary(causes, explained)}. Edges may only reflect it: to take it out, name what you "
        "know under 'adjust', or add the step 'shared-causes'"
    )
    return data.noting("shared causes", message)
