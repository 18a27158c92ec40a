import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("categories", [[2] * 10, [5] * 8, [3] * 4 + [7] * 4])
def test_thirty_persons_with_a_weak_item_pass(read, simulate, categories):
    slopes = np.array([0.1] + [1.3] * (len(categories) - 1))
    for seed in range(15):
        assert len(read(simulate(30, categories, slopes=slopes, seed=seed)).items) == len(
            categories
        )


def test_a_reversed_item_is_found_in_booklets(read, booklets):
    assert "reverse=('q8',)" in read.refusal(booklets.assign(q8=1 - booklets["q8"]))


def test_half_of_the_items_reversed(read, saved, simulate):
    frame = simulate(200, [5] * 8)
    turned = frame.copy()
    turned.iloc[:, 4:] = 6 - frame.iloc[:, 4:]
    assert read.mended(saved(turned)).digest == read(frame).digest


def test_a_doubtful_direction_gets_a_notice(read):
    few = pd.read_csv(read.inputs / "reverse_keyed.csv").iloc[:26]
    assert any("direction of rested" in notice for notice in read(few).notices)


def test_an_item_reversed_by_mistake(read):
    assert (
        read.mended("reverse_keyed.csv", reverse="rested,calm").digest == read("clean.csv").digest
    )


def test_an_unrelated_binary_column_among_ordinal_items(read, simulate):
    frame = simulate(400, [5] * 6).assign(v7=[1, 2] * 200)
    assert "v7 does not look like an item: it is the only one with two" in read.refusal(frame)
    assert len(read(frame, keep="v7").items) == 7
