import numpy as np
import pandas as pd


def test_digest_tells_data_apart(read, clean):
    swapped = clean.copy()
    swapped.loc[[0, 1], "calm"] = clean.loc[[1, 0], "calm"].to_numpy()  # the same margins
    doubled = pd.concat([clean, clean.assign(id="b" + clean["id"])], ignore_index=True)
    frames = clean, swapped, doubled, clean.rename(columns={"calm": "quiet"})
    assert len({read(frame).digest for frame in frames}) == 4


def test_booklets_pass_and_stay_together(read, booklets):
    responses = read(booklets)
    np.testing.assert_array_equal(read.matrix(responses), booklets.fillna(-1))
    forms = (read.matrix(responses) >= 0)[np.argsort(responses.pattern_of)]
    assert (forms[1:] != forms[:-1]).any(axis=1).sum() == 13
