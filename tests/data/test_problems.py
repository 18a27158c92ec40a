import numpy as np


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


def test_a_command_that_cannot_work_is_not_called_complete(read, saved, clean):
    message = read.refusal(saved(clean[["id", "calm"]].assign(age=np.arange(80) % 30)))
    assert "only calm is left" in message
    assert "If that is what you mean" not in message
