"""The only tests of the checks that need Stan. The first two run a part of the checks' study."""

import pandas as pd
import pytest

import irtfish

from helpers import DATA, ROOT, cli, fitted, rows, study

pytestmark = pytest.mark.stan

STUDY = study("checks")


def test_little_is_flagged_when_the_model_is_true():
    runs = [STUDY["false_alarms"](model, 10, 0) for model in ("fishburn2", "fishburn4", "pcm")]
    rates = pd.DataFrame(runs).mean()
    assert (rates[["Items", "Persons", "Pairs"]] <= 0.07).all()
    assert rates["Persons"] > 0.02


@pytest.mark.parametrize("fault", ["flat item", "dependent pair", "second dimension"])
def test_a_planted_fault_is_found(fault):
    assert list(STUDY["findings"]("fishburn1", 10, 0, fault).values()) == [True]


def test_slopes_from_09_to_11_in_20000_persons_are_real_but_flag_nothing():
    significant, flagged = STUDY["trivial_misfit"](0).values()
    assert significant > 0.2
    assert not flagged


def sat12(model):
    return fitted(
        "sat12_raw", model, key=DATA / "sat12_key.csv", missing="8", omitted="wrong", checks=True
    )


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_the_miskeyed_item_of_sat12_is_flagged(model):
    item = sat12(model).checks.item_fit.set_index("item").loc["Item.32"]
    assert item["flagged"]
    assert "barely measures" in item["reason"]
    [weak] = (fault for fault in sat12(model).verdict.faults if fault.kind == "weak_items")
    assert "--exclude=Item.32" in weak.remedy


def test_the_sizes_agree_with_mirt_and_tam():
    """M2() of mirt 1.46.1 gave the SRMSRs, and IRT.itemfit() of TAM 4.3.25 the RMSDs."""
    fits = sat12("rasch"), sat12("2pl"), fitted("lsat7", "rasch", checks=True)
    assert [x.checks.summary.srmsr for x in fits] == pytest.approx(
        [0.0702, 0.0452, 0.0474], abs=0.003
    )
    # Items whose misfit lies in the outer 1% of the trait, which only TAM takes in, are left out.
    by_tam = {0: 0.030, 1: 0.056, 2: 0.037, 4: 0.020, 5: 0.055, 11: 0.117, 17: 0.079, 31: 0.084}
    rmsd = fits[0].checks.item_fit["rmsd"][list(by_tam)]
    assert rmsd.tolist() == pytest.approx(list(by_tam.values()), abs=0.004)


@pytest.mark.slow
def test_an_adaptive_rasch_test_is_fitted_and_compared_with_no_options(tmp_path):
    data = ROOT / "tests" / "data" / "inputs" / "adaptive.csv"
    done = cli("fit", data, "--seed=1", "--cores=1", "--out=rasch", cwd=tmp_path)
    assert done.returncode == 0
    fit = irtfish.load(tmp_path / "rasch")
    assert fit.trusted
    assert rows(fit, "trait_sd")["mean"].item() == pytest.approx(1.3, abs=0.12)
    assert fit.checks.summary.items_flagged <= 2
    assert fit.checks.summary.unidimensional
    assert "direction" not in done.stdout + done.stderr
    for text in (done.stdout, (tmp_path / "rasch" / "report.html").read_text(encoding="utf-8")):
        assert "statistics of rest scores are not checked" in " ".join(text.split())

    cli("fit", data, "--model=rasch", "--link=probit", "--cores=1", "--out=probit", cwd=tmp_path)
    assert cli("compare", "rasch", "probit", "--out=both", cwd=tmp_path).returncode == 0
    page = (tmp_path / "both" / "report.html").read_text(encoding="utf-8")
    assert "mislead in an adaptive test" in page
    assert "--no-checks" not in page
