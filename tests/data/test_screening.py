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
