"""The commands that turn a fit into decisions."""

import pandas as pd
from fooled_crowd import GROUP, TRUTH, VOTES

from crowdstan._apps.cli import main


def test_the_loop_on_the_command_line(tmp_path, monkeypatch, capsys):
    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    VOTES.to_frame().to_csv("votes.csv", index=False)
    GROUP.rename("group").rename_axis("item").to_csv("groups.csv")
    run("fit votes.csv --method cavi --out first")
    run("audit first -n 300 --seed 1 --out audit.csv")
    pd.read_csv("audit.csv").assign(label=lambda t: t["item"].map(TRUTH)).to_csv(
        "audit.csv", index=False
    )
    run("fit votes.csv --gold audit.csv --audit audit.csv --method cavi --parquet --out second")
    assert pd.read_parquet("second/labels.parquet")["is_gold"].sum() == 300
    assert "At least 85.0%" in run("triage second --precision 0.85 --out lists")
    assert len(pd.read_csv("lists/accepted.csv")) + len(pd.read_csv("lists/review.csv")) == 900
    assert run("prevalence second --by groups.csv").splitlines()[1].startswith("large,0,0.")
    assert run("changes second first").startswith("item,earlier_label")
    assert "The chance" in run("versus second --first 0 --second 1 2")
    assert "alpha is 0." in run("agreement votes.csv")
