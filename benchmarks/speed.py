"""Time irtfish beside its peers, and print the table of docs/speed.md.

    python benchmarks/speed.py [--again WORD] [SECTION ...]

Each measurement is kept under build/benchmarks, so a run that was stopped goes on where it was.
`--again irtfish` repeats the measurements whose names hold that word. Run it on an idle machine.
"""

import argparse
import compileall
import json
import sys
from pathlib import Path

import contenders
import numpy as np
from contenders import WORK

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from numpy_models import BINARY, ORDINAL, simulate  # noqa: E402


def data(model, persons, items, answered=None, categories=5, missing=0.0):
    """A simulated file. `answered` makes booklets of that many neighbouring items."""
    path = WORK / f"{model}-{persons}x{items}-{answered}-{categories}-{missing}.csv"
    if not path.exists():
        frame = simulate(model, persons, items, 2026, categories, missing=missing)[0]
        if answered:
            first = np.arange(persons)[:, None] % (items // 10) * 10
            frame = frame.where((np.arange(items) - first) % items < answered)
        frame.astype("Int8" if answered or missing else "int8").to_csv(path, index=False)
    return path


def run(contender, *arguments):
    name = "_".join([contender, *(getattr(part, "stem", str(part)) for part in arguments)])
    saved = WORK / "measured" / f"{name}.json"
    if not saved.exists():
        print(f"Measuring {name}", file=sys.stderr)
        saved.write_text(json.dumps(getattr(contenders, contender)(*arguments)))
    return json.loads(saved.read_text())


def rate(result):
    return result["ess"] / result["cpu"]


def ours(result):
    verdict = "" if result["trusted"] else ", NOT trusted"
    return f"{result['wall']:.1f} s, {result['gb']:.1f} GB{verdict}"


def row(case, timing, peer, ratio, target, met):
    print(f"| {case} | {timing} | {peer} | {ratio} | {target} | {met} |", flush=True)


def rate_row(case, timing, label, peer, times):
    ratio = rate(timing) / rate(peer)
    met = "yes" if ratio >= times and timing["trusted"] else "**no**"
    figures = f"{rate(timing):.0f} ESS/s", f"{label} {rate(peer):.2g}", f"{ratio:,.0f}×"
    row(case, *figures, f"≥ {times}×", met)


def time_row(case, timing, label, peer, most, text=None, most_gb=np.inf):
    ratio = timing["wall"] / peer
    met = (
        "yes"
        if ratio <= most and timing.get("trusted", True) and timing["gb"] < most_gb
        else "**no**"
    )
    target = f"≤ {most}×" + (f", < {most_gb} GB" if most_gb < np.inf else "")
    row(case, text or ours(timing), f"{label} {peer:.1f} s", f"{ratio:.2f}×", target, met)


def sampling():
    for model, persons, items in [("fishburn1", 2000, 30), ("pcm", 1000, 20)]:
        path = data(model, persons, items)
        timing, peer = run("irtfish_sampling", path, model), run("edstan", path, model)
        rate_row(f"`{model}`, {persons:,} × {items}, sampling only", timing, "edstan", peer, 100)


def bayesian():
    for model in BINARY + ORDINAL:
        items = 30 if model in BINARY else 20
        path, case = data(model, 5000, items), f"`{model}`, 5,000 × {items}"
        timing = run("irtfish", path, model)
        rate_row(case, timing, "NumPyro", run("numpyro", path, model), 50)
        if model in ("fishburn1", "pcm"):
            # One iteration of edstan's partial credit model takes over a second here.
            lengths = (100, 200) if model == "pcm" else ()
            rate_row(case, timing, "edstan", run("edstan", path, model, *lengths), 300)


def point():
    for model, persons, items, options in [
        ("fishburn1", 100_000, 40, []),
        ("pcm", 20_000, 20, []),
        ("grm", 20_000, 20, ["--slopes"]),
    ]:
        path, case = (
            data(model, persons, items),
            f"`{' '.join([model, *options])}`, {persons:,} × {items}",
        )
        timing = run("irtfish", path, model, *options)
        for package, most in [("mirt", 0.5), ("TAM", 1)]:
            # R runs on one core, so its CPU time is the least that its wall time can be.
            time_row(case, timing, package, run("r_package", path, package, model)["cpu"], most)
        loaded = run("irtfish_loaded", path, model, *options)["wall"]
        tam = run("r_package", path, "TAM", model)["cpu"]
        figures = f"{loaded:.1f} s", f"TAM {tam:.1f} s", f"{loaded / tam:.2f}×"
        row(f"{case}, `irtfish.fit` on loaded data", *figures, "", "")


def scale():
    path = data("fishburn1", 1_000_000, 40)
    reading = run("read_csv", path)["wall"]
    timing = run("irtfish", path, "fishburn1")
    time_row("`fishburn1`, 1,000,000 × 40", timing, "`read_csv`", reading, 15, most_gb=2)
    for model in ("fishburn1", "2pl"):
        timing = run("irtfish_score", path, model, data("fishburn1", 5000, 40))
        case = f"`score`, 1,000,000 × 40, from `{model}`"
        time_row(
            case, timing, "`read_csv`", reading, 5, f"{timing['wall']:.1f} s, {timing['gb']:.1f} GB"
        )
    for model, items in [("fishburn3", 30), ("sequential", 20)]:
        small, large = (run("irtfish", data(model, n, items), model) for n in (20_000, 200_000))
        case = f"`{model}`, 200,000 × {items}"
        time_row(case, large, "20,000 persons", small["wall"], 10, most_gb=2)


def shapes():
    timing = run("irtfish", data("fishburn1", 5000, 180, answered=25), "fishburn1")
    complete = run("irtfish", data("fishburn1", 5000, 25), "fishburn1")
    time_row("Booklets, 5,000 × 180, 25 each", timing, "5,000 × 25", complete["wall"], 3)
    timing = run("irtfish", ROOT / "data" / "lsat7.csv", "fishburn1")
    time_row("`lsat7.csv`", timing, "imports", run("imports")["wall"], 3)
    for case, path, model in [
        ("`maths5.csv`, `fishburn2`", ROOT / "data" / "maths5.csv", "fishburn2"),
        ("`aggression.csv`, `grm`", ROOT / "data" / "aggression.csv", "grm"),
        ("`grm`, 5,000 × 20, 30% missing", data("grm", 5000, 20, missing=0.3), "grm"),
        ("`pcm`, 5,000 × 12, 11 categories", data("pcm", 5000, 12, categories=11), "pcm"),
    ]:
        row(case, ours(run("irtfish", path, model)), "", "", "", "")
    seconds = run("help_page")["wall"]
    row(
        "`irtfish --help`",
        f"{seconds:.2f} s",
        "",
        "",
        "< 0.3 s",
        "yes" if seconds < 0.3 else "**no**",
    )


def sparse():
    timing = run("irtfish", contenders.ratings(), "pcm", "--long=id,item,resp")
    met = timing["trusted"] and timing["wall"] < 900 and timing["gb"] < 4
    case = "Lecture ratings, `pcm`, 2,972 × 1,128, 98% missing"
    row(case, ours(timing), "", "", "< 900 s, < 4 GB", "yes" if met else "**no**")


def main():
    sections = {
        section.__name__: section for section in (sampling, bayesian, point, scale, shapes, sparse)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--again", metavar="WORD")
    arguments = parser.parse_args()
    (WORK / "measured").mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "src", quiet=1)  # as installing does
    if arguments.again:
        for saved in (WORK / "measured").glob(f"*{arguments.again}*.json"):
            saved.unlink()
    row("Case", "irtfish", "Against", "Ratio", "Target", "Met")
    row(*["---"] * 6)
    for name in arguments.sections or sections:
        sections[name]()


if __name__ == "__main__":
    main()
