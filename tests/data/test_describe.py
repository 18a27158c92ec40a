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


def test_names_are_printed_as_text(clean, tmp_path):
    frame = clean.rename(columns={"calm": "[bold]x[/i]", "rested": "\x1b[2J:smile:"})
    frame.to_csv(tmp_path / "odd.csv", index=False)
    printed = cli("inspect", "odd.csv", cwd=tmp_path).stdout
    assert "80 persons, 6 items, 480 responses, 0.0% missing" in printed
    assert all(
        text in printed
        for text in ("[bold]x[/i]", r"\x1b[2J:smile:", "1:16", "grm, sequential, pcm")
    )
    assert "\x1b" not in printed
