"""CSV tables keep text as it was."""

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from irtfish.system.tables import read_table, write_table


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@' \t\r\n\",a1.NA", min_size=1, max_size=5), min_size=1, max_size=6))
def test_any_name_survives_a_result_file(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_table(pd.DataFrame({"item": names, "mean": 1.5}), path)
    assert read_table(path)["item"].tolist() == names
