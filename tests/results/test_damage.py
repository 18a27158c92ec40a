"""A result folder whose files were shortened, edited or mixed up gives no numbers."""

import codecs
import json
import shutil

import pandas as pd
import pytest

import irtfish
from irtfish import InputError
from irtfish.results.files import read_fit

from helpers import DATA, ROOT, quick

LSAT = DATA / "lsat7.csv"
FORMAT_1 = ROOT / "tests" / "results" / "format-1"


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two fits that differ only in their seed, so that no shape tells their files apart."""
    home = tmp_path_factory.mktemp("twins")
    for seed in (1, 2):
        quick(LSAT, out=home / str(seed), method="importance", seed=seed)
    return home / "1", home / "2"


@pytest.fixture(params=[1, 2], ids=["format 1", "format 2"])
def folder(request, twins, tmp_path):
    copy = shutil.copytree(twins[0], tmp_path / "fit")
    if request.param == 1:
        record = json.loads((copy / "fit.json").read_text())
        del record["sha256"]
        (copy / "fit.json").write_text(json.dumps(record | {"format_version": 1}))
    return copy


def shorten(path, rows=1):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-rows]))


def refused(name):
    return pytest.raises(InputError, match=rf"{name} is not the file that this fit wrote")


@pytest.mark.parametrize("name", ["arrays.npz", "parameters.csv"])
def test_every_use_refuses_another_fit_s_file(name, folder, twins):
    shutil.copy(twins[1] / name, folder)
    for use in (
        irtfish.load,
        irtfish.report,
        lambda path: irtfish.score(path, LSAT),
        lambda path: irtfish.compare(path, twins[1]),
        lambda path: quick(LSAT, anchor=path),
        lambda path: quick(LSAT, anchor=path / "parameters.csv"),
        lambda path: irtfish.simulate(values=path, persons=10),
    ):
        with refused(name):
            use(folder)


def test_another_fit_s_draws_are_refused(folder, twins):
    shutil.copy(twins[1] / "posterior.nc", folder)
    with refused("posterior.nc"):
        irtfish.load(folder)


@pytest.mark.parametrize("name", ["parameters.csv", "persons.csv", "information.csv"])
def test_a_shortened_table_is_refused(name, folder):
    shorten(folder / name)
    with refused(name):
        irtfish.load(folder)


def test_windows_line_ends_change_nothing(folder, twins):
    for path in folder.glob("*.csv"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(irtfish.load(folder).persons, irtfish.load(twins[0]).persons)


def test_a_table_that_a_spreadsheet_rounded_is_explained(folder):
    pd.read_csv(folder / "parameters.csv").round(2).to_csv(folder / "parameters.csv", index=False)
    with pytest.raises(InputError, match=r"parameters\.csv .* spreadsheet"):
        irtfish.load(folder)


def test_scoring_needs_neither_the_persons_nor_the_draws(folder):
    whole = irtfish.score(folder, LSAT, quiet=True).persons
    for name in ("persons.csv", "posterior.nc"):
        (folder / name).unlink()
    pd.testing.assert_frame_equal(irtfish.score(folder, LSAT, quiet=True).persons, whole)


def test_the_draws_are_read_and_checked_without_the_persons_and_checks(folder, twins):
    (folder / "persons.csv").unlink()
    fit = read_fit(folder, without=("persons", "checks"))
    assert fit.posterior.equals(irtfish.load(twins[0]).posterior)
    assert fit.persons.empty
    assert read_fit(FORMAT_1, without=("persons", "checks")).checks is None
    shutil.copy(twins[1] / "posterior.nc", folder)
    with refused("posterior.nc"):
        read_fit(folder, without=("persons", "checks"))


@pytest.mark.parametrize(
    "name", sorted({path.name for path in FORMAT_1.glob("*.csv")} - {"observed_curves.csv"})
)
def test_shortened_tables_of_the_released_version_are_refused(name, tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "fit")
    shorten(copy / name, rows=18 if name == "splits.csv" else 1)  # all of its last item
    with refused(name):
        irtfish.load(copy)


def test_the_default_priors_of_format_1_are_now_called_wide():
    assert read_fit(FORMAT_1).run.options["priors"] == "wide"
