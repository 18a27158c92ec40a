"""Time irtfish beside its peers, and print the tables of docs/speed.md.

    python benchmarks/speed.py [--again WORD] [SECTION ...]

Each measurement is kept under build/benchmarks, so a run that was stopped goes on where it was.
`--again irtfish` repeats the measurements whose names hold that word. Run it on an idle machine.
"""

import argparse
import compileall
import json
import sys

import contenders
import inputs
import numpy as np
from contenders import WORK
from inputs import HARD, ROOT, simulated

from numpy_models import BINARY, ORDINAL

# Each is a data set, a model, and irtfish's further options.
REAL = [
    ("lsat7", "rasch"),
    ("science", "grm", "--slopes"),
    ("aggression", "pcm"),
    ("clinic", "grm", "--slopes", "--levels=0,1,2,3,4"),
    ("sat12", "2pl"),
    ("anxiety", "grm", "--slopes"),
    ("pisa2012_maths", "gpcm"),
    ("swebench", "rasch"),
]
# No setting of irtfish was tuned on these.
HELD_OUT = [
    ("pisa_reading", "rasch"),
    ("numeracy", "2pl"),
    ("timss2011", "gpcm"),
    ("fims", "2pl"),
    ("ipip_neuroticism", "grm", "--slopes"),
    ("timss2007_maths", "gpcm"),
]
AWKWARD = [
    ("steep.csv", "2pl"),
    ("tiny_group.csv", "rasch", "--group=g"),
    ("forty_groups.csv", "rasch", "--dif=g"),
    ("slider.csv", "pcm"),
    ("long_test.csv.gz", "rasch", "--anchor", HARD / "long_test_anchors.csv"),
]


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
    verdict = "" if result.get("trusted", True) else ", NOT trusted"
    return f"{result['wall']:.1f} s, {result['gb']:.1f} GB{verdict}"


def row(case, timing, peer, ratio, target, met):
    print(f"| {case} | {timing} | {peer} | {ratio} | {target} | {met} |", flush=True)


def rate_row(case, timing, label, peer, times):
    ratio = rate(timing) / rate(peer)
    met = "yes" if ratio >= times and timing["trusted"] else "**no**"
    figures = f"{rate(timing):.0f} ESS/s", f"{label} {rate(peer):.2g}", f"{ratio:,.0f}×"
    row(case, *figures, f"≥ {times}×", met)


def time_row(case, timing, label, peer, most, most_gb=np.inf):
    ratio = timing["wall"] / peer
    met = (
        "yes"
        if ratio <= most and timing.get("trusted", True) and timing["gb"] < most_gb
        else "**no**"
    )
    target = f"≤ {most:.2g}×" + (f", < {most_gb} GB" if most_gb < np.inf else "")
    row(case, ours(timing), f"{label} {peer:.1f} s", f"{ratio:.2f}×", target, met)


def within(case, timing, seconds, gb):
    met = timing["trusted"] and timing["wall"] < seconds and timing["gb"] < gb
    row(case, ours(timing), "", "", f"< {seconds} s, < {gb} GB", "yes" if met else "**no**")


def label(path, model, *options):
    responses = inputs.shape(path)
    words = " ".join([model, *(x for x in options if x in ("--slopes", "--group=g", "--dif=g"))])
    return f"`{path.name.partition('.')[0]}`, {responses}, `{words}`"


def beside_mirt(path, model, *options, most=1, case=None):
    """Prints the row, and returns irtfish's share of mirt's time."""
    timing, peer = run("irtfish", path, model, *options), run("r_package", path, "mirt", model)
    name = "mirt over" if peer["stopped"] else "mirt"
    time_row(case or label(path, model, *options), timing, name, peer["wall"], most)
    return timing["wall"] / peer["wall"]


def with_their_mean(cases):
    ratios = [beside_mirt(inputs.real(name), *arguments) for name, *arguments in cases]
    mean = np.exp(np.log(ratios).mean())
    row("Geometric mean", "", "", f"{mean:.2f}×", "≤ 0.5×", "yes" if mean <= 0.5 else "**no**")


def real():
    with_their_mean(REAL)


def held_out():
    with_their_mean(HELD_OUT)


def hard():
    for model in ("rasch", "2pl"):
        beside_mirt(inputs.real("swebench"), model, most=0.5)
    case = "`2pl`, 5,000 × 250, slopes from 0.5 to 5"
    beside_mirt(inputs.steep_and_long(), "2pl", most=0.5, case=case)
    lsat7 = inputs.real("lsat7")
    unit = "mirt on `lsat7`", run("r_package", lsat7, "mirt", "rasch")["wall"]
    timing = run("irtfish", simulated("fishburn1", 60, 3000), "rasch")
    time_row("`rasch`, 60 × 3,000", timing, *unit, 25)
    for name, *arguments in AWKWARD:
        time_row(label(HARD / name, *arguments), run("irtfish", HARD / name, *arguments), *unit, 5)
    unit = "irtfish on `lsat7`", run("irtfish", lsat7, "rasch")["wall"]
    for options in (["all"], ["all", "--no-controls"]):
        timing = run("irtfish", inputs.real("maths5"), *options)
        time_row(f"`maths5`, `--model {' '.join(options)}`", timing, *unit, 3)


def programme():
    beside_mirt(inputs.real("sat12"), "3pl", most=2)
    path, codebook = (
        inputs.real("timss2007_maths"),
        ROOT / "benchmarks/data/timss2007_maths_items.csv",
    )
    timing = run("irtfish", path, "gpcm", "--guessing=options", "--codebook", codebook)
    peer = run("r_package", path, "mirt", "gpcm", codebook)["wall"]
    time_row(f"{label(path, 'gpcm --guessing')}", timing, "mirt", peer, 0.5)
    at_most("One patient, scored from a bank", run("irtfish_bank", ROOT / "data")["wall"], 1.5)


def traits():
    ipip, five = inputs.real("ipip50"), [f"--trait={x}={x}*" for x in "ACENO"]
    timing, peer = (
        run("irtfish", ipip, "grm", "--slopes", *five),
        run("r_package", ipip, "mirt", "traits"),
    )
    name = "mirt over" if peer["stopped"] else "mirt"
    time_row(f"{label(ipip, 'grm', '--slopes')}, 5 traits", timing, name, peer["wall"], 0.1, 2)
    tenfold = run("irtfish", inputs.ipip_tenfold(), "grm", "--slopes", *five)
    time_row(
        "The same, with ten times the persons", tenfold, "9,051 persons", timing["wall"], 10, 2
    )
    pisa, codebook = (
        ROOT / "data/pisa2012.csv.gz",
        ("--codebook", ROOT / "data/pisa2012_items.csv"),
    )
    apart = sum(run("irtfish", pisa, "grm", "--slopes", f"--items=P{x}*")["wall"] for x in "MRS")
    timing = run("irtfish", pisa, "grm", "--slopes", *codebook, "--items=P[MRS]*", "--trait=trait")
    time_row("`pisa2012`, 4,973 × 179, `grm --slopes`, 3 traits", timing, "Three fits", apart, 2, 2)
    maths = inputs.real("pisa2012_maths")
    timing, plain = run("irtfish", maths, "gpcm", "--trait=maths=P*"), run("irtfish", maths, "gpcm")
    time_row(f"{label(maths, 'gpcm')}, 1 trait", timing, "No `--trait`", plain["wall"], 1.1)


def surveys():
    pisa = ROOT / "data/pisa2012.csv.gz"
    design = "--weight=W_FSTUWT", "--replicate-weights=W_FSTR*", "--replicate-factor=0.05"
    for model in ("pcm", "gpcm"):
        maths = model, "--items=PM*", "--covariates=sex"
        case, plain = f"`pisa2012` mathematics, `{model}`", run("irtfish", pisa, *maths)["wall"]
        time_row(
            f"{case}, 80 replicates", run("irtfish", pisa, *maths, *design), "No design", plain, 1.5
        )
        timing = run("irtfish", inputs.pisa_with_background(), *maths, "--conditioning=b*")
        time_row(f"{case}, 300 conditioning columns", timing, "None", plain, 3)


def facets():
    for case, path in [
        ("`essays`, 135 × 5, 7 raters", inputs.essays()),
        ("7,000 × 4, 9 raters", inputs.by_raters(7000, 9)),
    ]:
        timing, peer = (
            run("irtfish", path, "pcm", "--rater=rater"),
            run("r_package", path, "TAM", "raters"),
        )
        time_row(case, timing, "TAM", peer["wall"], 1)
    timing = run("irtfish", inputs.by_raters(100_000, 1000), "pcm", "--rater=rater")
    within("100,000 × 4, 1,000 raters", timing, 595, 4)
    timing = run("irtfish", inputs.by_raters(3000, 600), "pcm", "--rater=rater")
    row("3,000 × 4, 600 raters", ours(timing), "", "", "", "")
    path, codebook = inputs.real("aggression"), ROOT / "data" / "aggression_items.csv"
    plain = run("irtfish", path, "pcm", "--codebook", codebook)["wall"]
    timing = run(
        "irtfish", path, "pcm", "--codebook", codebook, "--item-covariates=btype,situ,mode"
    )
    time_row(f"{label(path, 'pcm --item-covariates')}", timing, "Without", plain, 1.5)


def flexible():
    for name, *arguments in [*REAL[:-1], ("maths5", "fishburn2")]:
        path = inputs.real(name)
        # Naming the default has it timed again, beside its rival, as the machine's speed drifts.
        timing, normal = (
            run("irtfish", path, *arguments, f"--population={shape}")
            for shape in ("flexible", "normal")
        )
        time_row(label(path, *arguments), timing, "Normal", normal["wall"], 2)


def sampling():
    for model, persons, items in [("fishburn1", 2000, 30), ("pcm", 1000, 20)]:
        path = simulated(model, persons, items)
        timing, peer = run("irtfish_sampling", path, model), run("edstan", path, model)
        rate_row(f"`{model}`, {persons:,} × {items}, sampling only", timing, "edstan", peer, 100)


def bayesian():
    for model in BINARY + ORDINAL:
        items = 30 if model in BINARY else 20
        path, case = simulated(model, 5000, items), f"`{model}`, 5,000 × {items}"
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
            simulated(model, persons, items),
            f"`{' '.join([model, *options])}`, {persons:,} × {items}",
        )
        timing = run("irtfish", path, model, *options)
        for package, most in [("mirt", 0.5), ("TAM", 1)]:
            time_row(case, timing, package, run("r_package", path, package, model)["wall"], most)


def at_most(case, seconds, most):
    row(case, f"{seconds:.3g} s", "", "", f"< {most} s", "yes" if seconds < most else "**no**")


def starting():
    for name, *arguments in REAL[:2]:
        path = inputs.real(name)
        seconds = run("irtfish_loaded", path, *arguments)["wall"]
        at_most(f"{label(path, *arguments)}, `irtfish.fit` on loaded data", seconds, 1)
    seconds = run("irtfish_first", inputs.real("lsat7"))["wall"]
    at_most("The first fit on an empty cache, apart from the download", seconds, 45)
    at_most("`irtfish --help`", run("help_page")["wall"], 0.3)


def scale():
    path = simulated("fishburn1", 1_000_000, 40)
    reading = run("read_csv", path)["wall"]
    timing = run("irtfish", path, "fishburn1")
    time_row("`fishburn1`, 1,000,000 × 40", timing, "`read_csv`", reading, 15, most_gb=2)
    rasch, sloped = (
        run("irtfish_score", path, model, simulated("fishburn1", 5000, 40))
        for model in ("fishburn1", "2pl")
    )
    time_row("`score`, 1,000,000 × 40, from `fishburn1`", rasch, "`read_csv`", reading, 5)
    time_row("`score`, 1,000,000 × 40, from `2pl`", sloped, "From `fishburn1`", rasch["wall"], 2)
    for model, items in [("fishburn3", 30), ("sequential", 20)]:
        small, large = (
            run("irtfish", simulated(model, n, items), model) for n in (20_000, 200_000)
        )
        case = f"`{model}`, 200,000 × {items}"
        time_row(case, large, "20,000 persons", small["wall"], 10, most_gb=2)


def shapes():
    timing = run("irtfish", simulated("fishburn1", 5000, 180, answered=25), "fishburn1")
    complete = run("irtfish", simulated("fishburn1", 5000, 25), "fishburn1")
    time_row("Booklets, 5,000 × 180, 25 each", timing, "5,000 × 25", complete["wall"], 3)
    for case, path, model in [
        ("`maths5.csv`, `fishburn2`", ROOT / "data" / "maths5.csv", "fishburn2"),
        ("`aggression.csv`, `grm`", ROOT / "data" / "aggression.csv", "grm"),
        ("`grm`, 5,000 × 20, 30% missing", simulated("grm", 5000, 20, missing=0.3), "grm"),
        ("`pcm`, 5,000 × 12, 11 categories", simulated("pcm", 5000, 12, categories=11), "pcm"),
    ]:
        row(case, ours(run("irtfish", path, model)), "", "", "", "")


def sparse():
    timing = run("irtfish", inputs.ratings(), "pcm", "--long=id,item,resp")
    within("Lecture ratings, `pcm`, 2,972 × 1,128, 98% missing", timing, 198, 4)


def discarded():
    """Of all the fits that have been measured."""
    fits = {x.stem: json.loads(x.read_text()) for x in (WORK / "measured").glob("irtfish_*.json")}
    shares = {name: x.get("discarded", 0) / x["wall"] for name, x in fits.items() if "mode" in x}
    case = f"Time spent on draws that are thrown away, at worst in {len(shares)} fits"
    worst = max(shares, key=shares.__getitem__)
    met = "yes" if shares[worst] <= 0.2 else "**no**"
    row(case, f"{shares[worst]:.0%}", f"`{worst.split('_', 1)[1]}`", "", "≤ 20%", met)


def main():
    in_order = (
        real,
        held_out,
        hard,
        programme,
        traits,
        surveys,
        facets,
        sparse,
        starting,
        point,
        flexible,
        scale,
        shapes,
        sampling,
        bayesian,
        discarded,
    )
    sections = {section.__name__: section for section in in_order}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--again", metavar="WORD")
    arguments = parser.parse_args()
    (WORK / "measured").mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "src", quiet=1)  # as installing does
    if arguments.again:
        for saved in (WORK / "measured").glob(f"*{arguments.again}*.json"):
            saved.unlink()
    for name in arguments.sections or sections:
        print(f"\n{name}\n")
        row("Case", "irtfish", "Against", "Ratio", "Target", "Met")
        row(*["---"] * 6)
        sections[name]()


if __name__ == "__main__":
    main()
