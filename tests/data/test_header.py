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
