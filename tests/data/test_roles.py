def test_choosing_columns(read, clean):
    assert [item.name for item in read(clean, items="c*", exclude="cheerful").items] == [
        "calm",
        "curious",
    ]
    assert "Did you mean calm?" in read.refusal(clean, exclude="Clam")
    assert "two jobs" in read.refusal(clean, id="calm", variables=["calm"])
    assert "only calm is left" in read.refusal(clean, items="calm")
