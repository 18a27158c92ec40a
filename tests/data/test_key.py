import pytest


def test_key(read, saved):
    path = saved("id,a,b,c\n1,A,b,C\n2,B,,D\n3,,,\n4,a,C,A\n5,-,B,C\n")
    key = saved("item;key\na;A\nb;B\nc;C|D\n", "key.csv")
    assert read.matrix(read(path, key=key, missing="-")).tolist() == [
        [1, 1, 1],
        [0, -1, 1],
        [-1, -1, -1],
        [1, 0, 0],
        [-1, 1, 1],
    ]
    assert read.matrix(read(path, key=key, missing="-", omitted="wrong")).tolist() == [
        [1, 1, 1],
        [0, 0, 1],
        [-1, -1, -1],
        [1, 0, 0],
        [0, 1, 1],
    ]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("item,key\na,1\nb,2\nc,3\n", "Nobody gave the key's answer"),
        ("item,key\na,A\nb,B\n", "no answer for c"),
        ("item,key\na,A\na,B\n", "second answer for a on line 3"),
        ("item,key\na,A\nb,\n", "lacks an item or its answer on line 3"),
        ("item,key\nx,A\n", "No item of the key"),
        ("a,b,c\nA,B,C\n", "header item,key"),
    ],
)
def test_bad_keys(read, saved, key, words):
    path = saved("a,b,c\nA,B,C\nB,A,A\nA,C,C\n")
    assert "--header=yes" in read.refusal(path)
    assert words in read.refusal(path, header="yes", key=saved(key, "key.csv"))
