import numpy as np
import pytest


def test_a_rare_top_category_passes(read, clean):
    frame = clean.set_index("id").clip(upper=4)
    frame.iloc[0, 0] = 5
    assert read(frame).patterns.structure.n_categories.tolist() == [5, 4, 4, 4, 4, 4]


@pytest.mark.parametrize("values", [[1, 2], [0, 1, 2, 3, 4, 5]])
def test_one_column_cannot_make_a_binary_test_ordinal(read, simulate, values):
    frame = simulate(120, [2] * 6, lowest=0).assign(v7=values * (120 // len(values)))
    assert "would be the odd one in a binary test of 0 and 1" in read.refusal(frame)
    assert len(read(frame, keep="v7").items) == 7


def test_a_typing_error_cannot_make_a_binary_test_ordinal(read, simulate):
    frame = simulate(120, [2] * 6, lowest=0)
    frame.loc[5, "q2"] = frame.loc[9, "q4"] = 2
    assert "2: 2 cells, first on row 6 in column q2" in read.refusal(frame)
    assert read(frame, keep_codes="2").items[1].codes == ("0", "1", "2")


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


def test_too_many_categories(read, simulate):
    frame = simulate(3000, [5, 5, 150])
    assert "more than 101" in read.refusal(frame, keep="q3")


def test_sampling_weights_are_named_once(read, saved, clean):
    rng = np.random.default_rng(0)
    weights = {name: rng.uniform(1, 9, 80) for name in ["TOTWGT", *(f"wt{k}" for k in range(80))]}
    path = saved(clean.drop(columns="id").assign(**weights))
    message = read.refusal(path)
    assert message.count("look like sampling weights") == 1
    assert message.endswith("--exclude='TOTWGT,wt*'")
    assert any("may hold sampling weights" in notice for notice in read.mended(path).notices)
    assert read(clean.rename(columns={"calm": "weight"})).items[0].name == "weight"


def test_percentages_out_of_different_totals(read, saved, simulate):
    counts = simulate(400, [3, 4, 5, 6], lowest=0)
    path = saved((100 * counts / counts.max()).round())
    assert read.mended(path).digest == read(counts).digest


def test_a_mean_score_among_items(read, simulate):
    frame = simulate(200, [2] * 8, lowest=0)
    assert "exclude=('part',)" in read.refusal(frame.assign(part=frame.iloc[:, :4].mean(axis=1)))


def test_parts_of_a_point_with_other_options(read, saved, simulate):
    counts = simulate(300, [2, 3, 4, 5, 6], lowest=0)
    shares = (counts / counts.max()).round(2)
    np.testing.assert_array_equal(
        read.matrix(read(shares.iloc[:, 1:], split="0.5")), shares.iloc[:, 1:] >= 0.5
    )
    shares.loc[:5, "q3"] = 9
    counts.loc[:5, "q3"] = -1
    np.testing.assert_array_equal(read.matrix(read.mended(saved(shares))), counts)


def test_one_partial_credit_item_among_chosen_items(read, simulate):
    frame = simulate(200, [2] * 6 + [3], lowest=0)
    assert "odd one" in read.refusal(frame)
    assert read(frame, items="q*").items[-1].codes == tuple("012")


def test_a_labelled_item_called_weight_is_no_sampling_weight(read, simulate):
    frame = simulate(100, [3] * 5).replace({1: "low", 2: "mid", 3: "high"})
    assert "sampling" not in read.refusal(frame.rename(columns={"q1": "weight"}))
