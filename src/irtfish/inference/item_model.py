"""A model applied to a set of items, before any responses: its Stan data and its table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np

from irtfish.analysis.dif import DifOrigins, centred, dif_origins
from irtfish.cmdstan.density import LogDensity, Start
from irtfish.cmdstan.files import stan_tuple
from irtfish.cmdstan.program import Program
from irtfish.core.anchors import Anchors
from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.draws import Draws
from irtfish.core.names import GUESSING
from irtfish.core.quadrature import Quadrature
from irtfish.core.structure import TestStructure
from irtfish.core.table import ProbabilityTable
from irtfish.inference import spreads
from irtfish.inference.emitted import by_point, population_of
from irtfish.inference.given_values import check_taken, start_from
from irtfish.inference.item_data import item_data, rated_data, shape_data
from irtfish.inference.packing import no_responses
from irtfish.models import Model
from irtfish.options import Modelling
from irtfish.system.progress import Progress

# As good as impossible, and still safe to add up in single precision.
_LOWEST_LOG_PROB = -1e5
_FEWEST_TO_SHARE = 150  # persons, who fix their SD to within about a quarter
_MANY_COVARIATES = 30  # Each costs the usual likelihood a term at every node.
_ANY_NODES = np.array([0.0, 1.0])  # for the prior, which uses none


@dataclass(frozen=True)
class ItemModel:
    program: Program
    model: Model
    modelling: Modelling
    structure: TestStructure
    totals: Ints  # (rows,) persons in each category
    group_sizes: tuple[int, ...] = (0,)  # persons
    n_covariates: int = 0
    anchors: Anchors | None = None
    # (groups - 1, items) Whether both that group and the first answered the item. Only under DIF.
    comparable: Bools | None = None
    # (groups - 1, items) Weights of the items whose slopes are free of DIF, where some are not.
    slope_reference: Floats | None = None
    is_weighted: bool = False
    n_raters: int = 0
    properties: Floats | None = None  # (items, terms) that their locations are regressed on

    @classmethod
    def plain(
        cls, program: Program, model: Model, modelling: Modelling, structure: TestStructure
    ) -> "ItemModel":
        """One group, no covariates and no anchors."""
        return cls(program, model, modelling, structure, np.zeros(structure.n_rows, dtype=int))

    @property
    def progress(self) -> Progress:
        return self.program.workers.progress

    @property
    def free(self) -> Ints:
        """The items whose parameters are estimated."""
        items = np.arange(self.structure.n_items)
        return np.setdiff1d(items, self.anchors.items) if self.anchors else items

    @property
    def table_row(self) -> Ints:
        """(rows,) Where each row is in Stan's table, which has the anchored items last."""
        return np.argsort(np.argsort(~np.isin(self.structure.item, self.free), kind="stable"))

    @property
    def n_groups(self) -> int:
        return len(self.group_sizes)

    @property
    def propagates(self) -> bool:
        """Whether the likelihood is that of stan/include/internal/traits.stan."""
        has_many = self.n_covariates >= _MANY_COVARIATES and not self.is_flexible
        return self.structure.trait is not None or self.is_weighted or has_many or self.n_raters > 0

    @property
    def can_merge_by_score(self) -> bool:
        """Whether its likelihood can make use of a sufficient sum score."""
        if self.n_raters:
            return not self.is_weighted
        return not (self.propagates or self.structure.n_testlets)

    @property
    def is_pooled(self) -> bool:
        """Whether any parameters share a learned spread."""
        return self.modelling.priors == "default" or self.n_raters > 0

    @property
    def is_flexible(self) -> bool:
        return self.modelling.population == "flexible"

    @cached_property
    def frame(self) -> Ints:
        """(groups,) The frame whose nodes each group is summed over, counted from 0.

        Large groups share one, and so one table. A small group's mean and SD are so uncertain that
        only nodes which follow them can be few.
        """
        alone = (np.array(self.group_sizes) < _FEWEST_TO_SHARE) | bool(self.modelling.dif)
        leader = np.where(alone, np.arange(self.n_groups), alone.argmin())
        return np.unique(leader, return_inverse=True)[1]

    def origins_and_units(self, values: Draws) -> tuple[Floats, Floats]:
        """(traits, groups) Of each group's frame, at one draw."""
        if "irt_origin" not in values.columns:
            data = self.stan_data() | {"emit": 1, "irt_nodes_fixed": 0, "irt_frame": self.frame + 1}
            values = LogDensity(self.program, data).generate(values)
        origin, unit = (
            values[x].reshape(self.structure.n_traits, -1) for x in ("irt_origin", "irt_unit")
        )
        return origin[:, self.frame], unit[:, self.frame]

    @property
    def n_curve_sets(self) -> int:
        return self.n_groups if self.modelling.dif else 1

    @cached_property
    def _item_data(self) -> dict[str, Any]:
        basis: Floats = np.zeros((len(self.free), 0))
        if self.properties is not None:
            basis = spreads.factorised(self.properties)[0]
        return {
            **item_data(self.structure, self.totals, self.free, self.modelling.priors),
            "irt_n_raters": self.n_raters,
            **rated_data(self.n_raters),
            "irt_n_properties": basis.shape[1],
            "irt_properties": stan_tuple(basis, self.structure.n_categories[self.free] - 1),
        }

    @property
    def slope_weights(self) -> Floats:
        """(groups - 1, slopes) Those under which a group's log slope ratios have a mean of 0."""
        shape = self.n_curve_sets - 1, len(self.free) * self.modelling.slopes
        if self.comparable is None or self.anchors or not self.modelling.slopes:
            return np.zeros(shape)  # Any anchors fix each group's unit.
        weights = self.comparable if self.slope_reference is None else self.slope_reference
        same_trait = np.eye(self.structure.n_traits)[self.structure.traits]
        return np.asarray(weights / (weights @ same_trait @ same_trait.T))

    @property
    def anchor_rows(self) -> Ints:
        return np.flatnonzero(~np.isin(self.structure.item, self.free))

    @property
    def anchor_structure(self) -> TestStructure:
        return TestStructure(np.delete(self.structure.n_categories, self.free))

    def anchor_log_prob(self, points: Floats) -> Floats:
        """(anchors' rows, points)"""
        if not self.anchors:
            return np.zeros((0, len(points)))
        if (key := points.tobytes()) not in self._anchor_tables:
            fixed = ItemModel.plain(self.program, self.model, self.modelling, self.anchor_structure)
            self._anchor_tables[key] = fixed.table_given(self.anchors.values, points).log_prob[0, 0]
        return self._anchor_tables[key]

    @cached_property
    def _anchor_tables(self) -> dict[bytes, Floats]:
        """By their points. Each takes two runs of the program."""
        return {}

    def stan_data(
        self,
        nodes: Floats = _ANY_NODES,
        anchor_points: Floats | None = None,
        anchor_change: Floats | float = 0,
    ) -> dict[str, Any]:
        """All that stan/include/data.stan declares, with no responses and nothing emitted.

        The likelihood needs `anchor_points`, and its nodes follow the population. Without them
        the nodes are fixed, for a table.
        """

        def choice(name: str) -> int:
            choices = get_args(Modelling.__annotations__[name])
            return choices.index(getattr(self.modelling, name)) + 1

        fixed = anchor_points is None
        points = anchor_points if anchor_points is not None and self.anchors else np.zeros(0)
        anchored = self.anchor_log_prob(points) + anchor_change if len(points) else ()
        of_anchors = self.structure.traits[self.structure.item[self.anchor_rows]]
        frame = np.arange(self.n_groups) % self.n_curve_sets if fixed else self.frame
        return {
            **self._item_data,
            "n_slopes": len(self.free) if self.modelling.slopes else 0,
            "link": choice("link"),
            "gamma_kind": choice("gamma"),
            "priors": choice("priors"),
            "emit": 0,
            "irt_n_probes": 0,
            "irt_n_groups": self.n_groups,
            "irt_n_covariates": self.n_covariates,
            "irt_anchored": int(self.anchors is not None),
            "irt_unit_sd": int(self.modelling.slopes and not self.anchors),
            "irt_dif": int(bool(self.modelling.dif)),
            "irt_slope_dif_weight": self.slope_weights.ravel(),
            **shape_data(self.is_flexible),
            "irt_n_nodes": len(nodes),
            "irt_nodes": nodes,
            "irt_nodes_fixed": int(fixed),
            "irt_frame": frame + 1,
            "irt_n_anchor_rows": len(anchored),
            "irt_n_anchor_points": len(points),
            "irt_anchors": stan_tuple(points, anchored, of_anchors[: len(anchored)] + 1),
            **no_responses(self.n_groups, self.n_covariates),
        }

    @cached_property
    def prior(self) -> LogDensity:
        return LogDensity(self.program, self.stan_data())

    def values_at(self, points: Floats, names: tuple[str, ...]) -> tuple[Draws, Floats]:
        """The parameters with these names, and the log prior, at points of the sampler's scale."""
        echoing = LogDensity(self.program, self.stan_data() | {"irt_n_probes": len(names)})
        probes = np.zeros((len(points), len(names)), dtype=np.int8)
        log_prior, gradients = echoing.at_points(np.hstack([probes, points]))
        return Draws(names, gradients[:, : len(names)].copy()), log_prior

    def locations(self, reported: Draws) -> Floats:
        """(draws, items) What --item-covariates explains: each item's mean location, or its log."""
        name = self.model.explained_variable(reported.columns)
        values = np.log(reported[name]) if self.model.is_positive(name) else reported[name]
        if self.model.extent(name) == "item":
            return values
        n_steps = self.structure.n_categories - 1
        return np.asarray(np.add.reduceat(values, np.cumsum(n_steps) - n_steps, axis=1) / n_steps)

    def reported(self, draws: Draws) -> Draws:
        """With the spreads and effects that Stan integrates out. The same draws give the same."""
        shown, rng = draws.reported(), np.random.default_rng([self.program.seed, 2])
        if self.n_raters:
            shown = shown.beside(spreads.of_raters(shown.severity, rng))
        if self.properties is not None:
            shown = shown.beside(spreads.of_items(self.locations(shown), self.properties, rng))
        return shown

    def with_dif_centred(self, draws: Draws) -> tuple[Draws, DifOrigins | None]:
        """Anchors are free of DIF by definition, so they leave nothing to centre."""
        if self.comparable is None or self.anchors:
            return draws, None
        origins = dif_origins(draws, self.comparable, self.slope_weights, self.structure.traits)
        return centred(draws, origins), origins

    def _tabulating(self, points: Floats) -> LogDensity:
        return LogDensity(self.program, self.stan_data(points) | {"emit": 1})

    def table(self, draws: Draws, points: Floats, precise: bool = False) -> ProbabilityTable:
        return self._assembled(draws, self._tabulating(points).generate(draws, precise), points)

    def table_at(self, start: Start, points: Floats) -> tuple[ProbabilityTable, Draws]:
        """The table at a start, and the parameter values that the start came to."""
        values = self._tabulating(points).at(start)
        return self._assembled(values, values, points), values.parameters()

    def table_given(self, values: Mapping[str, Floats], points: Floats) -> ProbabilityTable:
        """The table at these values of every item parameter, with an arbitrary population.

        Thresholds need not be shared, and an item that cannot be guessed has a guessing of 0.
        """
        chance = np.where(self.structure.n_categories == 2, values.get(GUESSING, 0), 0)
        given = replace(self, structure=TestStructure(self.structure.n_categories, chance))
        values = {**values, GUESSING: chance[chance != 0]}
        declared = given.table_at(0.5, points[:2])[1]
        start = start_from(values, declared, self.model, self.structure)
        table, taken = given.table_at(start, points)
        check_taken(values, taken, self.model)
        return table

    def _assembled(self, draws: Draws, emitted: Draws, points: Floats) -> ProbabilityTable:
        shape = (len(draws), self.n_curve_sets, self.structure.n_rows, len(points))
        log_prob = np.empty(shape, emitted.values.dtype)
        free_rows = np.isin(self.structure.item, self.free)
        log_prob[:, :, free_rows] = by_point(
            emitted["irt_table"], self.n_curve_sets, int(free_rows.sum()), len(points)
        )
        log_prob[:, :, ~free_rows] = self.anchor_log_prob(points)
        np.maximum(log_prob, _LOWEST_LOG_PROB, out=log_prob)
        population = population_of(draws, emitted, len(points))
        severity = draws.severity if self.n_raters else None
        return ProbabilityTable(
            self.structure, Quadrature(points), log_prob, population, severity=severity
        )
