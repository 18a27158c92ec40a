"""The manual's commands run, and what it says of their results is so."""

import re
import shlex

import pandas as pd
import pytest

import irtfish

from helpers import DATA, ROOT, cli, rows

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), flags=re.DOTALL)


def follow(page, folder):
    """Run a guide's commands, and return what each printed."""
    (folder / "data").symlink_to(DATA)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    runs = [cli(*shlex.split(line)[1:], cwd=folder) for line in lines]
    assert [run.returncode for run in runs] == [0] * len(lines), [run.stderr for run in runs]
    return [run.stdout for run in runs]


@pytest.mark.slow
def test_validation_guide(tmp_path):
    assert len(follow("validation.md", tmp_path)) == 7
    choice = irtfish.load(tmp_path / "results" / "choice")
    assert choice.chosen == "grm"
    assert choice.fits["grm"].checks.summary.unidimensional is False
    dif = irtfish.load(tmp_path / "results" / "dif")
    assert dif.dif["flagged"].any()
    assert rows(dif, "coefficient")["item"].tolist() == ["gender", "anger"]
    one, three = (irtfish.load(tmp_path / "results" / name) for name in ("slopes", "verbs"))
    assert three.indices.elpd_loo - one.indices.elpd_loo == pytest.approx(180, abs=5)
    assert rows(three, "correlation")["mean"][:2].tolist() == pytest.approx((0.76, 0.45), abs=0.01)
    assert three.traits["adds_value"].all()


@pytest.mark.slow
def test_examples_of_traits_and_testlets(tmp_path):
    assert ["is trusted" in printed for printed in follow("traits.md", tmp_path)] == [True] * 3


@pytest.mark.slow
def test_fishburn_guide(tmp_path):
    """The differences of 115, 340 and 70 are also those of independent maximum likelihood fits."""
    assert "No model is backed" in follow("fishburn.md", tmp_path)[0]
    found = irtfish.load(tmp_path / "results" / "maths")
    outcomes = [outcome.outcome for outcome in found.conclusion.outcomes]
    assert outcomes[:2] == ["one direction only", "fails"]
    assert outcomes[2] != "survives"
    refitted = found.controls.query("refitted").set_index(["control", "model"])["elpd_loo"]
    rasch, winner = (found.fits[x].indices.elpd_loo for x in ("fishburn1", found.chosen))
    gaps = (
        winner - rasch,
        rasch - refitted["coding", "fishburn2"],
        refitted["slopes", "2pl"] - winner,
    )
    assert gaps == pytest.approx((115, 340, 70), abs=1.5)
    assert found.fits["fishburn1"].verdict.fits


@pytest.mark.slow
def test_linking_guide(tmp_path):
    printed, results = follow("linking.md", tmp_path), tmp_path / "results"
    assert "Item.32 (the key is 5, but abler persons chose 3)" in " ".join(printed[1].split())
    linked = irtfish.load(results / "form-b")
    assert len(linked.anchors) == 16
    mean = rows(linked, "trait_mean")[["mean", "sd"]].to_numpy()[0]
    assert mean == pytest.approx((-0.07, 0.10), abs=0.02)
    assert pd.read_csv(results / "link.csv")["mean"][:2].tolist() == pytest.approx((0, 1), abs=0.05)
    classed = pd.read_csv(results / "scores_classification.csv")
    assert classed["accuracy"].tolist() == pytest.approx((0.86, 0.90, 0.75), abs=0.01)
    assert classed["consistency"].iloc[-1] == pytest.approx(0.69, abs=0.015)
    table = pd.read_csv(results / "scores_table.csv")
    assert table.groupby("band")["score"].min().tolist() == [0, 13, 19]


@pytest.mark.slow
def test_pisa_guide(tmp_path):
    """The OECD's own plausible values give an error of 2.9, and a difference of 13.6 (2.8)."""
    follow("pisa.md", tmp_path)
    table = pd.read_csv(tmp_path / "results" / "table.csv").fillna("")
    maths = table.query("trait == 'math' and statistic == 'mean'").set_index("level")
    assert maths.loc["", "se"] == pytest.approx(2.9, abs=0.15)
    assert maths.loc["male vs female", ["estimate", "se"]].tolist() == pytest.approx(
        (13.6, 2.8), abs=0.3
    )
    assert {"pv5_read", "W_FSTR80", "grade"} <= set(
        pd.read_csv(tmp_path / "results" / "values.csv")
    )


def test_examples_of_raters_and_item_properties(tmp_path):
    assert "reliability 0.79" in follow("raters.md", tmp_path)[0]
    (tmp_path / "data").unlink()
    assert "do vs want" in follow("item-properties.md", tmp_path)[0]


def test_examples_of_banks(tmp_path):
    follow("scoring.md", tmp_path)
    assert len(pd.read_csv(tmp_path / "results" / "t.csv")) == 766
    assert len(pd.read_csv(tmp_path / "results" / "short.csv")) == 17


def test_python_example(tmp_path, monkeypatch, capsys):
    (tmp_path / "data").symlink_to(DATA)
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("True -16")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / (target or page.name)
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, (page.name, target, anchor)


def test_the_contributors_page_names_real_paths():
    paths = re.findall(r"`([\w.-]+/[\w./-]*)`", (DOCS / "contributing.md").read_text())
    tops = ROOT, ROOT / "src" / "irtfish"
    missing = {path for path in paths if not any((top / path).exists() for top in tops)}
    assert missing == {"stan/NAME.stan"}
