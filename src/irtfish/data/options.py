"""The options that say how a response file is read. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from irtfish.options import Names, Options, option


@dataclass(frozen=True)
class Reading(Options):
    """How the data are read and coded."""

    id: str | None = option(None, "The column that identifies persons.", "COL")
    items: Names = option(
        (), "Use only these columns as items. Patterns such as 'N*' work.", "LIST"
    )
    exclude: Names = option((), "Leave these columns out.", "LIST")
    missing: Names = option(
        (), "Codes that mean no response, such as 99,-9. ITEM=CODE is for one item.", "CODES"
    )
    reverse: Names = option((), "Score these items in the opposite direction.", "LIST")
    recode: Names = option(
        (), "Replace codes, as in 70=0 or '2?=2'. ITEM:OLD=NEW is for one item.", "OLD=NEW,..."
    )
    codebook: str | None = option(
        None, "A table with a row for each item. Its columns key and reverse apply.", "FILE"
    )
    key: str | None = option(None, "Score answers with this CSV file of item,key.", "FILE")
    omitted: Literal["missing", "wrong"] = option(
        "missing", "What blank cells and --missing codes count as under --key."
    )
    levels: Names = option((), "The labels or codes of the scale, lowest first.", "LABELS")
    split: str | None = option(
        None, "Make items binary: this code or label and those above it count as 1.", "CODE"
    )
    count: str | None = option(None, "The column with the number of persons in each row.", "COL")
    long: Names = option(
        (), "The three columns of a file with one response a row.", "PERSON,ITEM,RESPONSE"
    )
    rater: str | None = option(
        None, "The column that says who gave the ratings in each row. Each gets a severity.", "COL"
    )
    strings: str | None = option(
        None, "The column, or places in the line, with one character an item.", "COL|FIRST-LAST"
    )
    transpose: bool = option(False, "Take the rows as items and the columns as persons.")
    keep: Names = option((), "Take these columns as they are, however odd they look.", "LIST")
    keep_codes: Names = option((), "Take these stray-looking codes as real categories.", "CODES")
    categorical: Names = option((), "Covariates whose numbers stand for groups.", "LIST")
    missing_covariates: Literal["refuse", "drop", "level"] = option(
        "refuse", "Leave out persons who lack a covariate or group, or make that a level."
    )
    weight: str | None = option(None, "The column with each person's sampling weight.", "COL")
    stratum: str | None = option(None, "The column with the sample's strata.", "COL")
    cluster: str | None = option(None, "The column with its clusters, within any strata.", "COL")
    replicate_weights: Names = option((), "The columns with replicate weights.", "LIST")
    replicate_factor: float | None = option(
        None,
        "The variance is this times the replicates' sum of squared differences.",
        "X",
        least=1e-9,
    )
    conditioning: Names = option(
        (), "Regress the trait on the principal components of these columns, gaps and all.", "LIST"
    )
    carry: Names = option((), "Copy these columns into the table of persons.", "LIST")
    equivalent_groups: bool = option(
        False, "Take groups with no item in common to come from one population."
    )
    header: Literal["auto", "yes", "no"] = option("auto", "Whether a row names the columns.")
    sheet: str | None = option(
        None, "The sheet of a workbook. By default, the first visible one.", "NAME"
    )
    encoding: str | None = option(None, "The text encoding. By default, it is detected.", "NAME")


DESIGN_READING = ("weight", "stratum", "cluster", "replicate_weights", "replicate_factor")
# Those that `irtfish score` takes with a fit, whose stored coding settles the rest.
SCORING_READING = (
    "id",
    "items",
    "long",
    "rater",
    "exclude",
    "missing",
    "keep",
    "missing_covariates",
    "carry",
    "strings",
    "transpose",
    "header",
    "sheet",
    "encoding",
)
# With a bank, which knows no coding.
BANK_READING = (
    *SCORING_READING,
    "levels",
    "reverse",
    "recode",
    "codebook",
    "key",
    "omitted",
    "split",
    "count",
    "keep_codes",
)
