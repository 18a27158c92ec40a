import numpy as np

from irtfish.data.coded import Item


def test_known_items_keep_their_codes(read, clean):
    known = [Item("calm", tuple("0123456")), Item("active", tuple("12345"))]
    responses = read(clean.assign(active=3), known=known)
    assert (responses.items[0], responses.items[3]) == tuple(known)
    np.testing.assert_array_equal(read.matrix(responses)[:, 0], clean["calm"])
    assert "5: 12 cells" in read.refusal(clean, known=[Item("calm", tuple("1234"))])


def test_a_known_item_is_reversed_once(read):
    known, expected = [Item("rested", tuple("54321"))], read("clean.csv").digest
    assert read("reverse_keyed.csv", known=known).digest == expected
    assert read("reverse_keyed.csv", known=known, reverse="rested").digest == expected
    upright = [Item("rested", tuple("12345"))]
    assert "not reversed" in read.refusal("reverse_keyed.csv", known=upright, reverse="rested")
