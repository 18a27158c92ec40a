"""The estimates that `irtfish score` reports for a set of response patterns."""

from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable
from irtfish.scoring.calibration import Calibration
from irtfish.scoring.fair_averages import FairAverages
from irtfish.scoring.persons import Columns, from_items_alone, summaries
from irtfish.scoring.posteriors import TraitPosteriors
from irtfish.scoring.units import Units
from irtfish.scoring.warm import warm_estimates


def estimates(calibration: Calibration, units: Units, dataset: Dataset) -> list[Columns]:
    """For each trait, in the reported units."""

    table = calibration.scoring_table
    fair = FairAverages(table, calibration.items, dataset.patterns)

    def extra(block: TraitPosteriors) -> dict[str, Floats]:
        return {name: block.above(x) for name, x in units.cut_traits.items()} | fair.of(block)

    def of_warm(curves: ProbabilityTable, part: Dataset) -> Columns:
        trait, error = warm_estimates(curves, part)
        wle = units.natural(trait)
        return {"wle": wle, "wle_se": error * wle if units.ratio else error}

    by_trait = summaries(table, dataset, units.ratio, extra)
    if not (calibration.scale.falling_items or calibration.table.structure.n_testlets):
        warm = from_items_alone(calibration.curves, dataset, of_warm)
        by_trait = [columns | more for columns, more in zip(by_trait, warm, strict=True)]
    for columns in by_trait:
        for name in columns.keys() & {"mean", "q2.5", "q97.5", "wle"}:
            columns[name] = units.reported(columns[name])
        for name in columns.keys() & {"sd", "wle_se"}:
            columns[name] = units.multiplier * columns[name]
        if units.cuts:
            columns["band"] = units.band(columns["mean"])
    return by_trait
