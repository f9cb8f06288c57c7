"""The recipe of docs/scale.md, on a local cluster."""

import re
from pathlib import Path

import pandas as pd


def test_the_recipe_gives_the_labels_of_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "docs" / "scale.md").read_text(), {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), names)
    fit, crowd = names["fit"], names["crowd"]
    assert len(fit.labels) < len(crowd.truth) / 8 and fit.labels["is_gold"].sum() == 100
    expected = fit.predict(crowd.votes).sort_index()
    pd.testing.assert_frame_equal(pd.read_parquet("labels").sort_index(), expected)
