"""From files as users bring them to fits and their folders."""

import arviz
import pandas as pd
import pytest

import irtfish
from irtfish import InputError

from helpers import DATA, ROOT, fitted, quick

INPUTS = ROOT / "tests" / "data" / "inputs"
BRIEF = {"method": "importance", "draws": 100}


def test_long_labelled_data_give_the_fit_of_the_wide_file():
    long = quick(
        DATA / "aggression_long.csv", long="id,item,resp", levels="no,perhaps,yes", **BRIEF
    )
    wide = quick(DATA / "aggression.csv", **BRIEF)
    pd.testing.assert_frame_equal(*(f.parameters.drop(columns="category") for f in (long, wide)))
    pd.testing.assert_frame_equal(long.persons, wide.persons)
    assert (long.indices, long.data.hash) == (wide.indices, wide.data.hash)


def test_a_pattern_table_gives_the_fit_of_its_persons():
    table = pd.read_csv(DATA / "lsat7.csv").value_counts().reset_index(name="n")
    fit = quick(table, count="n")
    pd.testing.assert_frame_equal(fit.parameters, fitted("lsat7").parameters)
    assert fit.indices == fitted("lsat7").indices
    assert fit.persons["count"].tolist() == table["n"].tolist()


def test_raw_answers_are_fitted_with_their_key():
    fit = quick(DATA / "sat12_raw.csv", key=DATA / "sat12_key.csv")
    raw, key = pd.read_csv(DATA / "sat12_raw.csv"), pd.read_csv(DATA / "sat12_key.csv")
    assert (fit.model, fit.trusted) == ("fishburn1", True)
    assert fit.persons["score"].tolist() == (raw == key["key"].to_numpy()).sum(axis=1).tolist()


def test_a_person_without_answers_keeps_an_empty_row():
    fit = quick(INPUTS / "person_without_answers.csv", checks=True, **BRIEF)
    person = fit.persons.set_index("id").loc["010"]
    assert (fit.data.persons, len(fit.persons), person["answered"]) == (79, 80, 0)
    assert person[["score", "mean", "sd", "lz"]].isna().all()


@pytest.mark.parametrize(("model", "lost"), [("pcm", "34"), ("sequential", "4"), ("grm", "")])
def test_thresholds_that_an_unused_category_leaves_open_are_flagged(model, lost):
    """Nobody chose 3, but there are still persons on both sides of every cumulative split."""
    fit = quick(INPUTS / "unused_category.csv", model, **BRIEF)
    curious = fit.thresholds[fit.thresholds["item"] == "curious"]
    assert curious["category"].tolist() == ["2", "3", "4", "5"]
    assert "".join(curious["category"][~curious["located"]]) == lost
    assert any("curious (4)" in finding for finding in fit.findings) == bool(lost)


def test_earlier_results_and_other_files_are_safe(tmp_path):
    out, data = tmp_path / "out", DATA / "lsat7.csv"
    quick(data, out=out, **BRIEF)
    with pytest.raises(InputError, match="--overwrite"):
        quick(data, out=out, **BRIEF)
    quick(data, "sirm", out=out, overwrite=True, **BRIEF)
    (out / "dif.csv").write_text("mine")
    with pytest.raises(InputError, match=r"dif\.csv"):
        quick(data, out=out, overwrite=True, **BRIEF)
    assert irtfish.load(out).model == "sirm"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_misspelled_options_are_refused_in_python():
    with pytest.raises(InputError, match="Did you mean 'slopes'"):
        quick(DATA / "lsat7.csv", slope=True)
    with pytest.raises(InputError, match="true or false"):
        quick(DATA / "lsat7.csv", slopes="no")


def test_a_column_has_one_reference_level():
    with pytest.raises(InputError, match="--reference gives g more than one level"):
        quick(DATA / "lsat7.csv", reference="g=a,g=b")


def test_arviz_takes_the_pointwise_log_likelihood(tmp_path):
    fit = quick(DATA / "lsat7.csv", log_lik=True, out=tmp_path / "fit")
    loo = arviz.loo(arviz.from_netcdf(tmp_path / "fit" / "posterior.nc"))
    assert loo.n_data_points == 1000
    assert loo.elpd_loo == pytest.approx(fit.indices.elpd_loo, abs=0.4)
    assert loo.p_loo == pytest.approx(fit.indices.p_loo, abs=0.5)
    with pytest.raises(irtfish.InputError, match="--log-lik would write 400,000 draws"):
        quick(DATA / "lsat7.csv", log_lik=True, draws=100_000)
