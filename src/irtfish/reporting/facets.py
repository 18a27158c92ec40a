"""The report's table of raters, and its chart and table of what the items' properties predict."""

import numpy as np
import pandas as pd

from irtfish.reporting.chart import BLUE, FAINT, WIDTH, Axis, Chart, framed
from irtfish.reporting.tables import Cell, PageTable, interval, number, page_table, records
from irtfish.results.fit import Fit


def rater_table(frame: pd.DataFrame) -> PageTable:
    checked, has_ends = "infit" in frame, "ends" in frame and frame["ends"].notna().any()
    rows = []
    for row in records(frame):
        name = Cell(row["rater"], marked=row.get("flagged", False), remark=row.get("reason", ""))
        cells = [name, number(row["persons"], 0), number(row["observed_average"])]
        cells.append(interval(row, "severity"))
        cells += [number(row["infit"]), number(row["outfit"])] if checked else []
        if has_ends:
            cells.append(Cell(f"{row['ends']:.0%}", f"{row['ends_expected']:.0%} expected"))
        rows.append(cells)
    headings = ["Rater", "Persons", "Mean rating", "Severity"]
    headings += ["Infit", "Outfit"] * checked + ["In end categories"] * int(has_ends)
    return page_table("raters.csv", headings, 1, rows, len(frame))


def new_items(frame: pd.DataFrame) -> PageTable:
    new = frame[~frame["given"]]
    rows = ([row["item"], interval(row, "predicted")] for row in records(new))
    headings = "Item not yet given", f"Predicted {frame['parameter'].iloc[0]}"
    return page_table("item_predictions.csv", headings, 1, rows, len(new))


def against_predictions(fit: Fit) -> list[Chart]:
    """No chart without --item-covariates."""
    if (frame := fit.item_predictions) is None:
        return []
    values, name = frame[frame["given"]][["predicted", "estimate"]], frame["parameter"].iloc[0]
    if fit.scale.ratio:
        values, name = values.map(np.log), f"log {name}"
    chart = Chart("item-predictions", "Items against their predictions", WIDTH, 260)
    axis = Axis.holding(values)
    plot = framed(chart, axis, axis, "Predicted from the item's properties", f"Estimated {name}")
    plot.line([axis.low, axis.high], [axis.low, axis.high], FAINT, 1)
    plot.dots(values["predicted"], values["estimate"], BLUE, 4 if len(values) < 100 else 2)
    return [chart]
