"""Running, resuming and collecting, with real fits."""

import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

import irtfish
from irtfish.system.tables import read_table

from helpers import DATA, quick
from processes import contents, finished, started, wait_for

FAST = '[options]\nchecks = false\nreport = false\nmethod = "importance"\n'
STUDY = f"""
replicates = 3
{FAST}
[[simulate]]
model = "grm"
persons = 1500
items = 3
categories = 3
values_seed = 4
models = ["grm", {{ name = "short", model = "pcm", chains = 1, draws = 200 }}]
"""
ENDLESS = f"""
{FAST}
[[data]]
file = "{DATA}/lsat7.csv"
models = [{{ model = "sirm", method = "nuts", draws = 10000000 }}, "rasch"]
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    plan = tmp_path_factory.mktemp("study") / "plan.toml"
    plan.write_text(STUDY)
    irtfish.run_batch(plan, cores=1, quiet=True)
    return plan


@pytest.fixture
def copied(study, tmp_path):
    return shutil.copytree(study.parent, tmp_path / "moved") / "plan.toml"


def test_a_task_is_the_fit_that_a_user_would_get(study):
    task = irtfish.batch_status(study).iloc[2]
    sizes = {"persons": 1500, "items": 3, "categories": 3, "values_seed": 4}
    simulation = irtfish.simulate("grm", seed=task["data_seed"], quiet=True, **sizes)
    alone = quick(simulation.responses, "grm", method="importance", seed=task["seed"])
    assert irtfish.load(task["folder"]).parameters["mean"].tolist() == pytest.approx(
        alone.parameters["mean"].tolist(), rel=1e-9
    )


def test_the_tables_agree_with_the_result_folders(study):
    tables, status = irtfish.collect_batch(study, quiet=True), irtfish.batch_status(study)
    assert status["state"].tolist() == ["done", "untrusted"] * 3
    fits = [irtfish.load(folder) for folder in status["folder"]]
    assert [fit.data.hash for fit in fits[::2]] == [fit.data.hash for fit in fits[1::2]]
    assert len({fit.data.hash for fit in fits}) == 3
    assert tables["fits"]["elpd_loo"].tolist() == [fit.indices.elpd_loo for fit in fits]
    written = read_table(study.with_name("plan-results") / "tables" / "parameters.csv")
    assert written["mean"].tolist() == [x for fit in fits for x in fit.parameters["mean"]]

    sizes = {"persons": 1500, "items": 3, "categories": 3, "values_seed": 4}
    truths = [
        irtfish.simulate("grm", seed=s, quiet=True, **sizes) for s in status["data_seed"][::2]
    ]
    pairs = list(zip(fits[::2], truths, strict=True))
    error = np.array([(f.parameters["mean"] - t.parameters["value"])[:6] for f, t in pairs])
    covered = [t.persons["trait"].between(f.persons["q2.5"], f.persons["q97.5"]) for f, t in pairs]
    recovery = tables["recovery"].query("fits == 'all'").set_index("parameter")
    assert set(recovery["model"]) == {"grm"}  # pcm's thresholds are other quantities
    row = recovery.loc["threshold"]
    assert [row["bias"], row["bias_mcse"], row["rmse"]] == pytest.approx(
        [error.mean(), error.mean(axis=1).std(ddof=1) / 3**0.5, np.mean(error**2) ** 0.5]
    )
    assert recovery["coverage"]["trait"] == pytest.approx(np.mean(covered))
    by_item = tables["recovery_by_item"].query("fits == 'all'")
    assert by_item["bias"].tolist()[:6] == pytest.approx(error.mean(axis=0))
    below = [
        (
            fit.posterior["posterior"]["threshold"][0] < truth.parameters["value"][:6].to_numpy()
        ).mean("draw")
        for fit, truth in pairs
    ]
    ranks = written.query("model == 'grm' and parameter == 'threshold'")["rank"]
    assert ranks.to_numpy() / 99 == pytest.approx(np.ravel(below), abs=0.2)
    assert "calibration" not in tables

    selection = tables["selection"].set_index(["criterion", "model"])
    assert selection["rate"]["loo"].to_dict() == {"grm": 1, "short": 0, "(none)": 0}
    assert selection["rate"]["loo_decisive"]["(none)"] == 1
    assert set(selection["incomplete"]) == set(selection["replicates"]) == {3}


def test_running_again_does_only_what_is_unfinished_or_changed(copied, tmp_path):
    fits = copied.with_name("plan-results") / "fits"
    before = contents(fits)
    code, log = finished("batch", "run", copied, folder=tmp_path)
    assert (code, "Running" in log, contents(fits)) == (4, False, before)

    folders = irtfish.batch_status(copied)["folder"]
    os.truncate(f"{folders[0]}/parameters.csv", 0)
    copied.write_text(STUDY.replace("draws = 200", "draws = 201"))
    status = irtfish.batch_status(copied)
    assert status["state"].tolist() == ["pending"] * 2 + ["done", "pending"] * 2
    tables = irtfish.collect_batch(copied, quiet=True)
    assert set(tables["parameters"]["model"]) == {"grm"}
    assert tables["recovery"][["replicates", "done", "pending"]].iloc[0].tolist() == [2, 2, 1]

    assert finished("batch", "task", copied, "1-3", "--cores=1", folder=tmp_path)[0] == 4
    after = contents(fits)
    changed = {path.parts[1:3] for path in before if before[path] != after[path]}
    assert changed == {("1", "grm"), ("1", "short")}
    estimates = [path for path in before if path.parts[2:] == ("grm", "parameters.csv")]
    assert [after[path] for path in estimates] == [before[path] for path in estimates]


@pytest.mark.parametrize("name", ["parameters.csv", "arrays.npz"])
def test_no_changed_file_is_collected(name, copied):
    path = next(copied.parent.glob(f"plan-results/fits/*/*/*/{name}"))
    path.write_bytes(path.read_bytes().replace(b"3", b"4", 1))  # The size stays.
    with pytest.raises(irtfish.InputError, match=f"{name} is not the file that this fit wrote"):
        irtfish.collect_batch(copied, quiet=True)


@pytest.mark.parametrize(
    ("index", "message"),
    [("0", "no task 0"), ("7", "no task 7"), ("3-2", "INDEX must be"), ("one", "INDEX must be")],
)
def test_a_bad_index(index, message, study, tmp_path):
    code, log = finished("batch", "task", study, index, folder=tmp_path)
    assert code == 2
    assert message in log


def test_a_crashed_worker_costs_one_task_which_is_counted(write_plan, tmp_path):
    plan = write_plan(ENDLESS)
    with started("batch", "run", plan, "--cores=1", folder=tmp_path) as run:
        run.until(lambda: run.running("method=sample"))
        run.until(lambda: run.running("batch.worker"))[0].kill()
        assert run.end() == 4
        wait_for(lambda: not run.others())
    assert list(run.scratch.iterdir()) == []
    code, log = finished("batch", "status", plan, "--all", folder=tmp_path)
    assert "failed. Its process was killed" in log
    assert (code, log.splitlines()[-1]) == (
        0,
        "Fits: 2 in all, 1 done, 0 untrusted, 1 failed, 0 pending.",
    )
    assert finished("batch", "collect", plan, folder=tmp_path)[0] == 0
    tables = tmp_path / "plan-results" / "tables"
    assert pd.read_csv(tables / "fits.csv")["state"].tolist() == ["failed", "done"]
    assert set(pd.read_csv(tables / "selection.csv")["incomplete"]) == {1}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_the_workers_end_with_their_batch(number, write_plan, tmp_path):
    plan = write_plan(ENDLESS)
    with started("batch", "run", plan, "--cores=1", folder=tmp_path) as run:
        run.until(lambda: run.running("method=sample"))
        os.kill(run.pid, number)
        assert run.end() in (143, -9)
        if number == signal.SIGTERM:
            assert (run.others(), list(run.scratch.iterdir())) == ([], [])
        wait_for(lambda: not run.others())
    assert contents(tmp_path / "plan-results") == {}
    assert set(irtfish.batch_status(plan)["state"]) == {"pending"}
    assert irtfish.collect_batch(plan, quiet=True)["counts"]["pending"].tolist() == [1, 1]


@pytest.mark.slow
def test_ranks_are_tabulated_for_draws_from_the_prior(write_plan):
    plan = write_plan(f"""replicates = 2\n{FAST}
        [[simulate]]
        model = "sirm"
        values = "prior"
        priors = "wide"  # Pooled items can all be so hard that they say little of trait_sd.
        persons = 1000
        items = 12  # Enough to fix trait_sd, whose error would bend all the persons' ranks alike.
        missing_rate = 0.3
        """)
    irtfish.run_batch(plan, cores=1, quiet=True)
    ranks = irtfish.collect_batch(plan, quiet=True)["ranks"].query("fits == 'all'")
    assert ranks.groupby("parameter")["share"].sum().to_dict() == pytest.approx(
        {"difficulty": 1, "trait_sd": 1, "trait": 1}
    )
    assert ranks.query("parameter == 'trait'")["share"].between(0.02, 0.08).all()
