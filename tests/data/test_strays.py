import pytest


@pytest.mark.parametrize("code", [9, "-"])
def test_a_missing_code_may_outnumber_the_responses(read, saved, booklets, code):
    assert read.mended(saved(booklets.astype(object).fillna(code))).digest == read(booklets).digest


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


def test_a_row_of_totals(read, saved, clean):
    clean.loc[80] = ["Total", *clean.drop(columns="id").sum()]
    assert "On line 82" in read.refusal(saved(clean))


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("Does not apply", "Applies fully"),
        ("Not sure at all", "Certain"),
        ("Declined a lot", "Improved a lot"),
    ],
)
def test_a_scale_end_that_starts_like_a_refusal(read, simulate, low, high):
    frame = simulate(200, [5] * 6, lowest=-2)
    labelled = frame.astype(object).replace({-2: f"−2 = {low}", 2: f"2 = {high}"})
    assert read(labelled).digest == read(frame).digest
    labelled.iloc[:9, 0] = "3 = Don't know/refused"
    assert "--missing" in read.refusal(labelled)
