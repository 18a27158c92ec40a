"""Writing the pages and exporting the figures."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from reporting.cases import CASES, NAMES, comparison, html, saved, with_dif

import irtfish

from helpers import cli


def test_the_command_builds_the_same_bytes_silently_with_no_home(tmp_path):
    folder = saved(with_dif(), tmp_path / "fit")
    env = {"HOME": str(tmp_path / "absent"), "IRTFISH_CACHE": str(tmp_path / "cache")}
    done = cli("report", folder, "--figures=png", "--format=png", cwd=tmp_path, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert (folder / "report.html").read_bytes() == html("dif").encode()
    assert not (tmp_path / "absent").exists()
    irtfish.report(with_dif(), figures=tmp_path / "svg")
    drawn = {path.name: ElementTree.parse(path) for path in (tmp_path / "svg").iterdir()}
    assert {"item-004-up.svg", "dif-1.svg", "dependence.svg"} <= set(drawn)
    assert set(NAMES) <= set(drawn["wright-map.svg"].getroot().itertext())


def test_figures_are_exported_as_png_and_never_over_others(tmp_path):
    fit = CASES["two items"]()
    files = irtfish.report(fit, figures=tmp_path, format="png")
    assert sorted(files) == sorted(tmp_path.iterdir())
    for file in files:
        grey = np.asarray(Image.open(file).convert("L"))
        assert grey.std() > 5
        assert grey[-1, -1] == 255  # also where the size is not a whole number of pixels
    with pytest.raises(irtfish.InputError, match="--overwrite"):
        irtfish.report(fit, figures=tmp_path, format="png")


def test_a_comparisons_pages_are_built_later_and_bad_requests_are_refused(tmp_path):
    folder = saved(comparison(), tmp_path / "all")
    for options, message in [
        ({"format": "gif"}, "--format"),
        ({"out": folder / "comparison.csv", "overwrite": True}, "stays as it is"),
        ({"figures": folder / "comparison.csv"}, "Cannot write"),
    ]:
        with pytest.raises(irtfish.InputError, match=message):
            irtfish.report(folder, **options)
    top, *others = irtfish.report(folder)
    links = re.findall(r'href="\./(.*?)"', top.read_text(encoding="utf-8"))
    assert [folder / link for link in links] == others
    assert len(others) == 2


def test_a_failure_in_drawing_loses_no_other_file(tmp_path, capsys):
    fit = CASES["ratio"]()
    folder = saved(replace(fit, information=fit.information[["trait"]]), tmp_path / "fit", True)
    assert "Could not write report.html" in capsys.readouterr().err
    assert not (folder / "report.html").exists()
    assert irtfish.load(folder).indices == fit.indices
    with pytest.raises(irtfish.InputError, match="Cannot draw"):
        irtfish.report(folder)
