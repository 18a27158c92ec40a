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


@pytest.fixture
def booklets(simulate):
    frame = simulate(1400, [2] * 70, lowest=0)
    first = 5 * (np.arange(1400) % 14)
    return frame.where((np.arange(70) - first[:, None]) % 70 < 10)


def test_booklets_pass_and_stay_together(read, booklets):
    responses = read(booklets)
    np.testing.assert_array_equal(read.matrix(responses), booklets.fillna(-1))
    forms = (read.matrix(responses) >= 0)[np.argsort(responses.pattern_of)]
    assert (forms[1:] != forms[:-1]).any(axis=1).sum() == 13


@pytest.mark.parametrize("code", [9, "-"])
def test_a_missing_code_may_outnumber_the_responses(read, saved, booklets, code):
    assert read.mended(saved(booklets.astype(object).fillna(code))).digest == read(booklets).digest


def test_a_reversed_item_is_found_in_booklets(read, booklets):
    assert "reverse=('q8',)" in read.refusal(booklets.assign(q8=1 - booklets["q8"]))


def test_a_rare_top_category_passes(read, clean):
    frame = clean.set_index("id").clip(upper=4)
    frame.iloc[0, 0] = 5
    assert read(frame).patterns.structure.n_categories.tolist() == [5, 4, 4, 4, 4, 4]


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


def test_all_problems_come_at_once_with_a_command_that_works(read, saved, clean):
    frame = clean.rename(columns={"id": "code", "rested": "it's $(rested), ok"})
    frame.iloc[:, 2] = 6 - frame.iloc[:, 2]
    frame = frame.assign(years=np.arange(80) % 40 + 20, town=["Ry", "Aars"] * 40, note="x")
    frame.loc[3, "calm"] = -9
    path = saved(frame)
    assert "5 problems" in read.refusal(path, exclude="note")
    responses = read.mended(path, exclude="note")
    assert responses.coding.left_out == ("years", "town", "note")
    expected = clean.drop(columns="id") - 1
    expected.loc[3, "calm"] = -1
    np.testing.assert_array_equal(read.matrix(responses), expected)


def test_the_command_keeps_the_rest(read):
    message = read.refusal(
        "age_column.csv", command=["irtfish", "inspect"], other_options=["--out", "a b"]
    )
    assert message.splitlines()[-1].startswith("  irtfish inspect ")
    assert message.endswith("age_column.csv --out 'a b' --exclude=age")


@pytest.mark.parametrize("values", [[1, 2], [0, 1, 2, 3, 4, 5]])
def test_one_column_cannot_make_a_binary_test_ordinal(read, simulate, values):
    frame = simulate(120, [2] * 6, lowest=0).assign(v7=values * (120 // len(values)))
    assert "Column v7" in read.refusal(frame)
    assert len(read(frame, keep="v7").items) == 7


def test_a_typing_error_cannot_make_a_binary_test_ordinal(read, simulate):
    frame = simulate(120, [2] * 6, lowest=0)
    frame.loc[5, "q2"] = frame.loc[9, "q4"] = 2
    assert "2: 2 cells, first on row 6 in column q2" in read.refusal(frame)
    assert read(frame, keep_codes="2").items[1].codes == ("0", "1", "2")


def test_an_unrelated_binary_column_among_ordinal_items(read, simulate):
    frame = simulate(400, [5] * 6).assign(v7=[1, 2] * 200)
    assert "Column v7" in read.refusal(frame)
    assert len(read(frame, keep="v7").items) == 7


def test_keeping_an_item_does_not_keep_its_stray_codes(read):
    assert "99: 2 cells" in read.refusal("missing_codes.csv", keep="calm")


def test_a_code_that_is_stray_in_one_item_only(read, saved, simulate):
    frame = simulate(300, [11, 11, 11, 3], lowest=0)
    frame.loc[:4, "q4"] = 9
    responses = read.mended(saved(frame))
    assert responses.coding.missing == ("q4=9",)
    assert (read.matrix(responses) < 0).sum(axis=0).tolist() == [0, 0, 0, 5]


def test_an_occasional_minus_one(read, simulate):
    frame = simulate(200, [4] * 5, lowest=0)
    frame.loc[:3, "q1"] = -1
    assert "-1: 4 cells" in read.refusal(frame)


def test_codes_with_gaps(read, saved, clean):
    items = clean.set_index("id")
    assert read.mended(saved(items * 25)).digest == read(clean).digest
    assert read.mended(saved(items.replace({3: 2}))).items[0].codes == tuple("12345")


def test_labelled_ends_are_not_taken_for_missing_codes(read, clean):
    frame = clean.set_index("id").astype(object).replace({1: "Never", 5: "Always"})
    assert "labels 2, 3, 4, Always and Never" in read.refusal(frame)
    assert read(frame, levels="never,2,3,4,always").digest == read(clean).digest


def test_a_label_outside_the_levels(read):
    message = read.refusal("labels.csv", levels="Never,Rarely,Sometimes,Often")
    assert "Always: 61 cells, first on line 2 in column calm" in message


def test_a_row_of_totals(read, saved, clean):
    clean.loc[80] = ["Total", *clean.drop(columns="id").sum()]
    assert "On line 82" in read.refusal(saved(clean))


def test_duplicate_and_empty_ids(read, saved, clean):
    assert "id is empty on line 3" in read.refusal(saved(clean.replace({"id": {"002": ""}})))
    path = saved(clean.replace({"id": {"009": "002"}}))
    assert "002 on both line 3 and line 10" in read.refusal(path)
    assert list(read.mended(path, id="id").ids) == list(range(1, 81))


@pytest.mark.parametrize(("column", "slip"), [("item", "Calm"), ("id", "1")])
def test_respellings_in_long_data(read, column, slip):
    frame = pd.read_csv(read.inputs / "long.csv", dtype=str)
    frame.loc[0, column] = slip
    assert f"Column {column} has {slip} on row 1" in read.refusal(frame)
    assert read(frame, keep=column).digest != read("long.csv").digest


def test_too_many_categories(read, simulate):
    frame = simulate(3000, [5, 5, 150])
    assert "more than 101" in read.refusal(frame, keep="q3")
