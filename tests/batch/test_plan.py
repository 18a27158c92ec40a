"""What a plan means, and what is refused before anything runs."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import irtfish
from irtfish.batch.check import check_tasks
from irtfish.batch.plan import read_plan
from irtfish.batch.task import Fingerprints, folder_name
from irtfish.batch.work import job_for
from irtfish.system.progress import Progress

from helpers import DATA, ROOT

SIMULATE = '[[simulate]]\nmodel = "rasch"\npersons = 100\nitems = 4\n'


def described(plan):
    prints = Fingerprints()
    return {
        task.place: (task.seed, task.data_seed, prints.of(task)) for task in read_plan(plan).tasks
    }


def test_conditions_times_models_times_replicates(write_plan):
    plan = read_plan(
        write_plan("""
        replicates = 3
        models = ["pcm", { name = "graded, probit", model = "grm", link = "probit" }]
        [options]
        chains = 2
        [[simulate]]
        model = ["pcm", "sequential"]
        persons = [100, 200]
        items = 4
        options = { draws = 500 }
        """)
    )
    assert len(plan.tasks) == 24
    assert plan.out == plan.path.with_name("plan-results")
    assert plan.tasks[1].options == {"link": "probit", "chains": 2, "draws": 500}
    assert len({task.place for task in plan.tasks}) == len({task.seed for task in plan.tasks}) == 24
    pairs = {(task.condition, task.replicate, task.data_seed) for task in plan.tasks}
    assert len(pairs) == len({seed for _, _, seed in pairs}) == 12


def test_adding_tasks_changes_no_other(write_plan):
    small = described(write_plan(f'replicates = 2\nmodels = ["fishburn1"]\n{SIMULATE}'))
    grown = SIMULATE.replace("100", "[50, 100]").replace('"rasch"', '["sirm", "fishburn1"]')
    first = f'[[data]]\nfile = "{DATA}/lsat7.csv"\n'
    large = described(write_plan(f'replicates = 3\nmodels = ["sirm", "afm"]\n{first}{grown}'))
    assert len(large) == 30
    assert small.items() <= large.items()
    assert not small.items() & described(write_plan(f"seed = 2\n{SIMULATE}")).items()


def test_the_fingerprint_follows_all_inputs_and_nothing_else(write_plan, tmp_path):
    text = '[[data]]\nfile = "d.csv"\nmodels = ["mine.stan"]\noptions = { key = "key.csv" }\n'
    plan = write_plan(text, "a/plan.toml")
    source = (ROOT / "stan" / "fishburn1.stan").read_text() + "#include more.stan\n"
    for name, content in {
        "mine.stan": source,
        "more.stan": "",
        "d.csv": "a",
        "key.csv": "b",
    }.items():
        plan.with_name(name).write_text(content)
    seen = [described(plan)]
    assert described(shutil.copytree(plan.parent, tmp_path / "b") / "plan.toml") == seen[0]
    plan.write_text(text.replace("{", "{ cores = 1, quiet = false, chains = 4,"))
    assert described(plan) == seen[0]
    for name in ("mine.stan", "more.stan", "d.csv", "key.csv"):
        with plan.with_name(name).open("a") as file:
            file.write("\n")
        seen.append(described(plan))
    plan.write_text(text.replace("{", "{ chains = 3,"))
    assert len({str(tasks) for tasks in [*seen, described(plan)]}) == 6


def test_the_data_decide_the_default_models(write_plan, tmp_path):
    for site, name in (("north", "lsat7"), ("south", "science")):
        (tmp_path / site).mkdir()
        shutil.copy(DATA / f"{name}.csv", tmp_path / site / "wave.csv")
    tasks = read_plan(write_plan('[[data]]\nfile = "*/wave.csv"')).tasks
    assert [(t.condition, t.label) for t in tasks] == [
        ("north/wave", "fishburn1"),
        ("south/wave", "pcm"),
    ]
    every = read_plan(write_plan(f'models = "all"\n[options]\ngamma = "exp"\n{SIMULATE}')).tasks
    assert len(every) == 6
    assert [task.label for task in every if "gamma" in task.options] == ["fishburn3", "fishburn4"]
    task = read_plan(write_plan(f'{SIMULATE}link = "probit"\nslopes = true')).tasks[0]
    assert (task.label, task.options) == ("2pl", {"link": "probit", "slopes": True})


@pytest.mark.parametrize("page", ["batch.md", "simulation.md"])
def test_the_manual_s_plans_are_sound(page, write_plan, tmp_path):
    (tmp_path / "waves").mkdir()
    shutil.copy(DATA / "science.csv", tmp_path / "waves")
    for name in ("parameters.csv", "fit.json"):  # Results are never taken for data.
        (tmp_path / "waves" / "result").mkdir(exist_ok=True)
        (tmp_path / "waves" / "result" / name).touch()
    (text,) = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs" / page).read_text())
    plan = read_plan(write_plan(text.replace("waves/*", "waves/**/*")))
    assert check_tasks(plan, plan.tasks, Progress(quiet=True)).keys() == plan.conditions.keys()


def test_a_given_seed_is_used_as_it_is(write_plan):
    tasks = read_plan(write_plan(f"replicates = 2\n{SIMULATE}options = {{ seed = 1 }}")).tasks
    assert [task.seed for task in tasks] == [1, 2]


def test_no_name_leads_out_of_its_folder_or_into_another():
    names = ["..", ".", "../x", "a b", "a_b", "a/b", "-rf", "$(x)", "é", "è", "x" * 300, "x" * 301]
    folders = {folder_name(name) for name in names}
    assert len(folders) == len(names)
    assert all(name[0] not in ".-" and "/" not in name and len(name) < 120 for name in folders)


@pytest.mark.parametrize("options", [{}, {"split": "2"}])
def test_odd_simulated_data_keep_every_item_and_category(options, write_plan):
    text = '[[simulate]]\nmodel = "pcm"\npersons = 400\nitems = 7\ncategories = 4'
    (condition,) = read_plan(write_plan(text)).conditions.values()
    level = np.arange(400) % 4
    columns = {"i1": level, "i2": 3 - level, "i3": 0, "i4": np.nan, "i5": 3 * (level > 1)}
    frame = pd.DataFrame({"id": range(1, 401), **columns, "i6": level, "i7": level})
    frame.loc[:199, ["i1", "i2", "i3", "i5"]] = frame.loc[200:, ["i6", "i7"]] = np.nan
    if options:  # The reader cannot split an empty column, and that is no silent loss.
        with pytest.raises(irtfish.InputError, match="lost i4"):
            job_for(["pcm"], options, frame, condition.recipe)
        frame.loc[0, "i4"] = 0
    job = job_for(["pcm"], options, frame, condition.recipe)
    totals = job.dataset.patterns.totals.reshape(7, -1).tolist()
    full = [[50] * 4, [50] * 4, [200, 0, 0, 0], [0] * 4, [100, 0, 0, 100], [50] * 4, [50] * 4]
    full[3][0] += bool(options)
    assert totals == ([[a + b, c + d] for a, b, c, d in full] if options else full)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing to fit"),
        ("models = [", "not usable TOML"),
        ('out = "a\\u0000"', "null character"),
        (f"replicate = 2\n{SIMULATE}", "Did you mean 'replicates'"),
        (f"replicates = 0\n{SIMULATE}", "at least 1"),
        (f"replicates = 1000000000\n{SIMULATE}", "limit is 500,000"),
        (f"options = 3\n{SIMULATE}", "must be a table"),
        (f"{SIMULATE}[options]\nchain = 2", r"\[options\].*Did you mean 'chains'"),
        (f"{SIMULATE}[options]\noverwrite = true", "Drop overwrite"),
        (f"{SIMULATE}chains = 2", r"\[\[simulate\]\] number 1.*no option 'chains'"),
        (f"{SIMULATE}seed = 2", "no option 'seed'"),
        (f"{SIMULATE}categories = []", "is empty"),
        (f"{SIMULATE}trait_sd = {list(range(200))}\nvalues_seed = {list(range(200))}", "20,000"),
        (f'{SIMULATE}models = ["rash"]', "Did you mean rasch"),
        (f"{SIMULATE}models = [3]", "must be a table"),
        (f'{SIMULATE}models = ["rasch", "afm"]', "Two models"),
        (f'{SIMULATE}models = [{{ model = "sirm", link = "probit" }}]', "takes no --link"),
        (f'{SIMULATE}options = {{ covariates = "age" }}', "age"),
        (SIMULATE * 2, "Two conditions"),
        (SIMULATE.replace("rasch", "pcm") + 'models = ["sirm"]', "is for binary items"),
        ('[[data]]\nfile = "none*.csv"', "There is no file"),
        ('[[data]]\nfiles = "x.csv"', "no setting 'files'"),
        ("[[data]]\nfile = 2026-01-01", "needs a file"),
        (f'{SIMULATE}[slurm]\npartition = "a\\n#SBATCH -x"', "partition must be"),
        (f'{SIMULATE}[slurm]\ntime = "2h"', "time must be"),
        (f'{SIMULATE}[slurm]\nsbatch = ["--qos=a\\nrm x"]', "sbatch takes"),
        (f"{SIMULATE}[slurm]\nmost-jobs = 2\nmost_jobs = 3", "both most-jobs and most_jobs"),
        (f'{SIMULATE}[slurm]\nmemory = "1G"\nsbatch = "--mem-per-cpu=1G"', "one request for"),
        (f'{SIMULATE}[slurm]\nsbatch = "--array=1-2"', "sets --array itself"),
    ],
)
def test_a_bad_plan_is_refused_and_nothing_is_written(text, message, write_plan, tmp_path):
    plan = write_plan(text)
    with pytest.raises(irtfish.InputError, match=message):
        irtfish.run_batch(plan, quiet=True)
    assert list(tmp_path.iterdir()) == [plan]


def test_every_file_s_problems_are_reported_before_any_fit(write_plan, tmp_path):
    inputs = ROOT / "tests" / "data" / "inputs"
    names = ("clean", "missing_codes", "ragged")
    files = ", ".join(f'"{inputs / name}.csv"' for name in names)
    plan = write_plan(f'models = ["pcm", "grm"]\n[[data]]\nfile = [{files}]')
    with pytest.raises(irtfish.InputError, match=r"(?s)2 problems.*missing_codes.*ragged"):
        irtfish.run_batch(plan, quiet=True)
    assert list(tmp_path.iterdir()) == [plan]
