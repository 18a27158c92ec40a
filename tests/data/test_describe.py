import numpy as np
import pandas as pd
import pytest

from irtfish.data.describe import describe

from helpers import cli


def test_complete_data_give_the_textbook_statistics(read):
    frame = pd.read_csv(read.data / "science.csv")
    description, total = describe(read(frame)), frame.sum(axis=1)
    assert description.alpha == pytest.approx(4 / 3 * (1 - frame.var().sum() / total.var()))
    for item in description.items:
        column = frame[item.name]
        assert item.item_rest == pytest.approx(column.corr(total - column))
        assert item.counts == tuple(column.value_counts().sort_index())
        assert item.mean == pytest.approx(column.mean() - 1)


def test_missing_data(read, simulate):
    whole = simulate(4000, [4] * 10)
    frame = whole.mask(np.random.default_rng(1).random(whole.shape) < 0.5).dropna(how="all")
    description, centred = describe(read(frame)), frame - frame.mean()
    assert description.missing == pytest.approx(frame.isna().to_numpy().mean())
    assert description.alpha == pytest.approx(describe(read(whole)).alpha, abs=0.01)
    for item in description.items:
        rest = centred.drop(columns=item.name).mean(axis=1)
        assert item.item_rest == pytest.approx(frame[item.name].corr(rest))
        assert item.missing == pytest.approx(frame[item.name].isna().mean())


def test_an_adaptive_test_has_adjusted_correlations_and_no_alpha(read):
    frame = pd.read_csv(read.inputs / "adaptive.csv")
    description = describe(read(frame))
    assert (description.adaptive, description.alpha, description.alpha_answered) == (
        True,
        None,
        None,
    )
    centred = frame - frame.mean()
    plain = [frame[name].corr(centred.drop(columns=name).mean(axis=1)) for name in frame]
    adjusted = [item.item_rest for item in description.items if item.item_rest is not None]
    assert np.nanmedian(plain) < 0.15 and np.median(adjusted) > 0.3


def test_the_adjusted_correlation_is_the_one_that_the_screening_quotes(read):
    frame = pd.read_csv(read.inputs / "adaptive.csv")
    name = frame.count().idxmax()
    frame[name] = 1 - frame[name]
    (item,) = [item for item in describe(read(frame, keep=name)).items if item.name == name]
    assert f"{name} (r = {item.item_rest:.2f})" in read.refusal(frame)


def test_inspect_says_that_it_adjusted_the_correlations(read):
    printed = cli("inspect", "adaptive.csv", cwd=read.inputs).stdout
    assert "Adjusted r is the item-rest correlation" in printed
    assert "Item-rest r" not in printed and "Cronbach" not in printed


def test_names_are_printed_as_text(clean, tmp_path):
    frame = clean.rename(columns={"calm": "[bold]x[/i]", "rested": "\x1b[2J:smile:"})
    frame.to_csv(tmp_path / "odd.csv", index=False)
    printed = cli("inspect", "odd.csv", cwd=tmp_path).stdout
    assert "80 persons, 6 items, 480 responses, 0.0% missing" in printed
    assert all(
        text in printed
        for text in (
            "[bold]x[/i]",
            r"\x1b[2J:smile:",
            "1:16",
            "Item-rest r",
            "Cronbach's alpha: 0.",
            "grm, sequential, pcm",
        )
    )
    assert "\x1b" not in printed
