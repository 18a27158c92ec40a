def test_choosing_columns(read, clean):
    assert [item.name for item in read(clean, items="c*", exclude="cheerful").items] == [
        "calm",
        "curious",
    ]
    assert "Did you mean calm?" in read.refusal(clean, exclude="Clam")
    assert "two jobs" in read.refusal(clean, id="calm", variables=["calm"])
    assert "only calm is left" in read.refusal(clean, items="calm")


def test_an_item_about_a_recipient_shows_no_export(read, clean):
    frame = clean.rename(columns={"calm": "recipient_trust", "curious": "progress"})
    assert len(read(frame).items) == 6


def test_a_notice_says_how_to_keep_a_platform_name(read, clean):
    frame = clean.rename(columns={"id": "record_id", "curious": "progress"})
    assert any("full name in --keep" in notice for notice in read(frame).notices)
    assert len(read(frame, keep="progress").items) == 6
