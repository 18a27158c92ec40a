import pytest


def test_headerless_files_lose_nobody(read, saved, clean):
    rows = clean.drop(columns="id").to_csv(index=False, header=False)
    assert read(saved("Survey,,,,,\n,,,,,\n" + rows)).digest == read("no_header.csv").digest
    assert read(saved(",,,,3,\n" + rows)).patterns.n_persons == 81
    assert "skipped: 1 cell" in read.refusal(saved("5,skipped,2,1,3,4\n" + rows))
    named = clean.assign(id="P" + clean["id"]).to_csv(index=False, header=False)
    assert list(read.mended(saved(named)).ids[:1]) == ["P001"]


def test_numbers_as_item_names(read, saved, clean):
    assert read(saved(clean.set_axis(["id", 1, 2, 3, 4, 5, 6], axis=1))).items[0].name == "1"
    items = clean.drop(columns="id")
    assert read(saved(items.set_axis(range(101, 107), axis=1))).items[0].name == "101"
    path = saved(items.iloc[:, :5].set_axis(range(1, 6), axis=1))
    assert "--header=yes" in read.refusal(path)
    assert [read(path, header=h).patterns.n_persons for h in ("yes", "no")] == [80, 81]


def test_further_header_rows_above_labels(read, saved):
    top, *rows = (read.inputs / "labels.csv").read_text(encoding="utf-8").splitlines()
    wording = ",".join(f"About {name}" for name in top.split(","))
    path = saved("\n".join(["Spring survey", top, wording, *rows]))
    read.assert_clean(read(path, levels="Never,Rarely,Sometimes,Often,Always"))


@pytest.mark.parametrize("title", ["", "Spring survey\n", "Exported by,Ann\nWave,spring\n\n"])
def test_headings_that_span_columns(read, saved, clean, title):
    header = title + "id,Note,Mood,,,Energy,,Joy\n,,a,b,c,a,b,Response\n"
    clean.insert(1, "note", "")
    responses = read(saved(header + clean.to_csv(index=False, header=False)))
    assert [item.name for item in responses.items] == [
        *("Mood - a", "Mood - b", "Mood - c", "Energy - a", "Energy - b", "Joy")
    ]


def test_a_first_person_who_was_absent_is_no_header(read, saved, clean):
    frame = clean.astype(str).assign(id="P" + clean["id"])
    frame.iloc[0, 1:] = "absent"
    assert len(read.mended(saved(frame)).ids) == 80


def test_a_first_person_with_labels_that_nobody_repeats_is_no_header(read, saved, simulate):
    frame = simulate(100, [5] * 8).astype(str)
    frame.iloc[0] = ["1 - Never", "2 - Rarely"] * 4
    frame.insert(0, "id", [f"P{k}" for k in range(100)])
    assert read(saved(frame)).patterns.n_persons == 100
