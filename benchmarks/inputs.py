"""The files that the benchmark fits: real data, and simulated data of chosen shapes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from contenders import WORK, rscript

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from numpy_models import item_values, rated, respond, simulate  # noqa: E402

HARD = ROOT / "tests" / "estimates"


def _made(name, write):
    path = WORK / f"{name}.csv"
    if not path.exists():
        write(path)
    return path


def _saved(name, make):
    return _made(name, lambda path: make().to_csv(path, index=False))


def simulated(model, persons, items, answered=None, categories=5, missing=0.0):
    """`answered` makes booklets of that many neighbouring items."""

    def make():
        frame = simulate(model, persons, items, 2026, categories, missing=missing)[0]
        if answered:
            first = np.arange(persons)[:, None] % (items // 10) * 10
            frame = frame.where((np.arange(items) - first) % items < answered)
        return frame.astype("Int8" if answered or missing else "int8")

    return _saved(f"{model}-{persons}x{items}-{answered}-{categories}-{missing}", make)


def steep_and_long():
    """5,000 persons and 250 binary items, with slopes from 0.5 to 5."""

    def make():
        rng = np.random.default_rng(2026)
        slopes = rng.permutation(np.geomspace(0.5, 5, 250))
        return respond("fishburn1", rng.normal(size=5000), rng.normal(size=250), rng, slopes)

    return _saved("2pl-5000x250", make)


def by_raters(persons, raters):
    """Two raters give each person a rating from 0 to 4 on each of four items."""

    def make():
        rng = np.random.default_rng(2026)
        values, severity = item_values("pcm", 4, rng), rng.normal(0, 0.5, raters)
        traits = np.array_split(rng.normal(0, 1.3, persons), -(-persons // 10_000))
        frame = pd.concat(rated("pcm", part, values, severity, 2, rng) for part in traits)
        return frame.assign(id=np.arange(persons).repeat(2) + 1)

    return _saved(f"rated-{persons}x{raters}", make)


def essays():
    """With the persons' column called as in the other files of ratings."""
    source = ROOT / "data" / "essays.csv"
    return _saved("essays", lambda: pd.read_csv(source).rename(columns={"idstud": "id"}))


def _from_r(name, package, dataset, expression):
    script = (
        f'data({dataset}, package = "{package}"); '
        f'write.csv({expression}, row.names = FALSE, quote = FALSE, na = "")'
    )
    return _made(
        name, lambda path: path.write_bytes(subprocess.check_output([rscript(), "-e", script]))
    )


def ratings():
    """Students' ratings of lecturers at ETH Zurich: InstEval, from R's lme4 (GPL)."""
    long = "with(InstEval, data.frame(id = s, item = d, resp = y))"
    return _from_r("ratings_long", "lme4", "InstEval", long)


def _scored_sat12():
    raw, key = (pd.read_csv(ROOT / "data" / f"sat12_{part}.csv") for part in ("raw", "key"))
    return (raw == key.set_index("item")["key"]).astype(int)


def ipip_tenfold():
    """New persons, whose every response is that of a real person or of one with like scores."""

    def make():
        frame, rng = pd.read_csv(real("ipip50")), np.random.default_rng(0)
        parts = []
        for trait in "ACENO":
            items = frame.filter(regex=f"^{trait}")
            order = np.argsort(items.sum(axis=1).to_numpy(), kind="stable")
            place = np.tile(np.argsort(order), 10)[:, None] + rng.integers(
                -200, 201, (10 * len(frame), 10)
            )
            donors = order[place.clip(0, len(frame) - 1)]
            parts.append(
                pd.DataFrame(items.to_numpy()[donors, np.arange(10)], columns=items.columns)
            )
        return pd.concat(parts, axis=1)

    return _saved("ipip50_tenfold", make)


def pisa_with_background():
    """With a simulated questionnaire: 30 scales of 10 columns each, a tenth of them missing."""

    def make():
        frame, rng = pd.read_csv(ROOT / "data" / "pisa2012.csv.gz"), np.random.default_rng(0)
        score = frame.filter(regex="^PM").mean(axis=1).fillna(0.5).to_numpy()
        scales = rng.normal(size=(len(frame), 30)) + np.outer(score - 0.5, rng.normal(0, 1, 30))
        answers = (
            (scales.repeat(10, axis=1) + rng.normal(size=(len(frame), 300))).round().clip(-1, 2)
        )
        background = pd.DataFrame(answers + 2).add_prefix("b").mask(rng.random(answers.shape) < 0.1)
        return frame.filter(regex="^(PM|sex)").join(background).astype("Int64", errors="ignore")

    return _saved("pisa2012_background", make)


def real(name):
    """A file with nothing but the scored items, so that every program reads the same one."""
    from_tam = {
        "numeracy": ("data.numeracy", "data.numeracy$scored"),
        "fims": ("data.fims.Aus.Jpn.scored", "data.fims.Aus.Jpn.scored[2:15]"),
        "timss2011": ("data.timssAusTwn.scored", "data.timssAusTwn.scored[1:11]"),
    }
    if name in from_tam:
        return _from_r(name, "TAM", *from_tam[name])
    if name == "sat12":
        return _saved(name, _scored_sat12)
    folders = ROOT / "data", ROOT / "benchmarks" / "data", HARD
    source = next(file for folder in folders for file in folder.glob(f"{name}.csv*"))
    others = ["id", "agent", "age", "gender", "education"]
    others += ["idstud", "idschool", "female", "hisei", "migra"]
    return _saved(
        name, lambda: pd.read_csv(source, dtype=str).drop(columns=others, errors="ignore")
    )


def shape(path):
    """Persons × items. A column g holds groups."""
    return "{:,} × {:,}".format(*pd.read_csv(path).drop(columns="g", errors="ignore").shape)
