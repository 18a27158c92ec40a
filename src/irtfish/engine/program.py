"""One compiled Stan program, and CmdStan's methods on it.

cmdstanpy runs the optimiser and the sampler. The Laplace approximation and generated quantities
are started directly, since cmdstanpy can neither skip the former's log densities nor split the
latter over the granted cores.
"""

import errno
import json
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np

from irtfish.arrays import Floats, Ints
from irtfish.engine.draws import Draws
from irtfish.engine.workers import Workers
from irtfish.errors import ToolchainError

# Importance weights and grid errors are small differences of large numbers.
_DIGITS = 16
_FEWEST_FREE_BYTES = 2**20

# A start is some parameters' values, or the radius of CmdStan's random ones.
Start = Mapping[str, Any] | float


def stan_tuple(*parts: Any) -> dict[str, Any]:
    """As CmdStan reads a tuple from JSON."""
    return {str(n): part for n, part in enumerate(parts, start=1)}


class StanFailure(ToolchainError):
    """CmdStan started, but the program failed on these data or values."""


@dataclass(frozen=True)
class Mode:
    values: Draws  # one draw, with lp__ and the generated quantities
    file: Path

    @property
    def log_density(self) -> float:
        return float(self.values.scalar("lp__")[0])


@dataclass(frozen=True)
class Chain:
    draws: Draws
    step_size: float
    inv_metric: Floats


class Program:
    def __init__(self, executable: Path, workers: Workers, seed: int) -> None:
        self.workers = workers
        self.rng = np.random.default_rng(seed)
        self._executable = executable
        try:
            with cmdstanpy.disable_logging():
                self._model = cmdstanpy.CmdStanModel(exe_file=executable)
                self._model.exe_info()
        except (OSError, RuntimeError, ValueError) as error:
            raise ToolchainError(
                f"The compiled model {executable} does not run: {error}\nDelete it, and irtfish "
                "will compile it again."
            ) from error

    def _seed(self) -> int:
        return int(self.rng.integers(2**31 - 1))

    def data_file(self, data: Mapping[str, Any]) -> Path:
        path = self.workers.new_folder() / "data.json"
        path.write_text(json.dumps(data, default=lambda array: array.tolist()))
        return path

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Turn a failed run into an error that gives its real cause."""
        try:
            with cmdstanpy.disable_logging():
                yield
        except ToolchainError:
            raise
        except (RuntimeError, ValueError, StopIteration) as error:
            if shutil.disk_usage(self.workers.folder).free < _FEWEST_FREE_BYTES:
                folder = str(self.workers.folder.parent)
                raise OSError(errno.ENOSPC, "No space left in TMPDIR", folder) from error
            if ended := re.search(r"(?:retcodes=\[|ended with code )-(\d+)", str(error)):
                name = signal.strsignal(int(ended[1]))
                raise ToolchainError(
                    f"CmdStan was ended by a signal: {name}. It may have run out of memory."
                ) from error
            causes = re.findall(r"Exception: (?:Exception: )*(.*)", str(error))
            cause = causes[0] if causes else str(error).split("Command and output files")[0]
            raise StanFailure(f"CmdStan failed: {cause.strip()}") from error

    def _command(self, *arguments: str, data: Path, output: Path, digits: int) -> None:
        """Run the program. The arguments end with the `output` group, which this completes."""
        command = [
            self._executable,
            *arguments,
            f"file={output}",
            f"sig_figs={digits}",
            "refresh=0",
        ]
        done = subprocess.run(
            [*map(str, command), "data", f"file={data}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise RuntimeError(f"it ended with code {done.returncode}. {done.stderr}")

    def at(self, data: Path, start: Start) -> Draws:
        """The program's variables at one point, with random values where `start` gives none."""
        run = partial(
            self._model.sample,
            data,
            chains=1,
            inits=start,
            fixed_param=True,
            adapt_engaged=False,
            iter_warmup=0,
            iter_sampling=1,
            **self._output(),
            show_progress=False,
        )
        with self._running():
            return Draws.read(self.workers.run([run])[0].csv_files[0])

    def _output(self, digits: int = _DIGITS) -> dict[str, Any]:
        return {"seed": self._seed(), "sig_figs": digits, "output_dir": self.workers.new_folder()}

    def modes(self, data: Path, starts: Sequence[Start], n_persons: int) -> list[Mode]:
        """The maxima that L-BFGS reaches from the starts, best first."""
        failures: list[Exception] = []

        def climb(start: Start, output: dict[str, Any]) -> Mode | None:
            try:
                found = self._model.optimize(
                    data,
                    inits=start,
                    jacobian=True,
                    algorithm="lbfgs",
                    init_alpha=1 / (n_persons + 100),  # The gradient grows with the sample.
                    history_size=30,
                    tol_rel_grad=1e5,
                    require_converged=False,
                    **output,
                )
            except RuntimeError as error:
                if not _gave_up(str(error)):  # This start might have led to the best mode.
                    raise ToolchainError(
                        "CmdStan's optimiser was ended from outside. It may have run out of memory."
                    ) from error
                failures.append(error)
                return None
            return Mode(Draws.read(found.csv_file), Path(found.csv_file))

        with self._running():
            ends = self.workers.run([partial(climb, start, self._output()) for start in starts])
            if failures and not any(ends):
                raise failures[0]
        return sorted(filter(None, ends), key=lambda mode: -mode.log_density)

    def laplace(self, data: Path, mode: Mode, n_draws: int) -> tuple[Draws, Floats]:
        """Draws from the normal approximation, with log_q__, and the Hessian at the mode."""
        folder = self.workers.new_folder()
        method = ["laplace", f"mode={mode.file}", f"draws={n_draws}", "calculate_lp=0"]
        run = partial(
            self._command,
            *method,
            *["random", f"seed={self._seed()}", "output", f"diagnostic_file={folder}/hessian.json"],
            data=data,
            output=folder / "draws.csv",
            digits=12,
        )
        with self._running():
            self.workers.run([run])
            hessian = json.loads((folder / "hessian.json").read_text().replace("Inf", "Infinity"))
            return Draws.read(folder / "draws.csv"), np.array(hessian["Hessian"], dtype=float)

    def _shares(self, n: int) -> list[Ints]:
        return np.array_split(np.arange(n), min(self.workers.cores, n))

    def _in_parts(self, draws: Draws, *works: Callable[[Path], Draws]) -> list[Draws]:
        """Apply each work to a file of parameter values for each core. Each draw stands alone."""

        def job(part: Draws, folder: Path) -> list[Draws]:
            part.write(folder / "values.csv")
            results = [work(folder / "values.csv") for work in works]
            shutil.rmtree(folder)
            if any(len(result) != len(part) for result in results):
                raise RuntimeError("it wrote too few rows")
            return results

        own = draws.parameters()
        jobs = [
            partial(job, own.take(part), self.workers.new_folder())
            for part in self._shares(len(own))
        ]
        with self._running():
            return [Draws.joined(parts) for parts in zip(*self.workers.run(jobs), strict=True)]

    def _generated(self, data: Path, values: Path, precise: bool = True) -> Draws:
        output = values.with_name("generated.csv")
        method = ["generate_quantities", f"fitted_params={values}", "output"]
        self._command(*method, data=data, output=output, digits=_DIGITS if precise else 7)
        return Draws.read(output, np.float64 if precise else np.float32)

    def _density(self, data: Path, values: Path, scale: str = "constrained") -> Draws:
        output = values.with_name("density.csv")
        method = ["log_prob", f"{scale}_params={values}", "output"]
        self._command(*method, data=data, output=output, digits=12)
        return Draws.read(output)

    def generate(self, data: Path, draws: Draws, precise: bool = True) -> Draws:
        """The generated quantities at each draw, which need no gradient."""
        return self._in_parts(draws, partial(self._generated, data, precise=precise))[0]

    def log_density(self, data: Path, draws: Draws) -> Draws:
        """lp__ on the unconstrained scale at each draw, then its gradient."""
        return self._in_parts(draws, partial(self._density, data))[0]

    def log_lik_and_prior(self, data: Path, prior: Path, draws: Draws) -> tuple[Floats, Floats]:
        """(draws,) `prior` is the data without the responses."""
        works = partial(self._generated, data), partial(self._density, prior)
        generated, density = self._in_parts(draws, *works)
        return generated.scalar("irt_log_lik"), density.scalar("lp__")

    def unconstrained(self, data: Path, draws: Draws) -> Floats:
        """(parameters,) The first draw on the sampler's scale, which only its diagnostics show."""
        still: dict[str, Any] = {"step_size": 1e-12, "max_treedepth": 1, "adapt_engaged": False}
        run = partial(
            self._model.sample,
            data,
            chains=1,
            inits=draws.as_start(),
            iter_warmup=0,
            iter_sampling=1,
            save_diagnostics=True,
            show_progress=False,
            **still,
            **self._output(),
        )
        with self._running():
            state = Draws.read(next(iter(self.workers.run([run])[0].diagnostic_files or [])))
        # The position comes first, then the momentum and the gradient.
        return np.split(state.parameters().values[0], 3)[0]

    def gradients(self, data: Path, points: Floats) -> Floats:
        """(points, parameters) Of the log density, at points on the sampler's scale."""
        parts = [self.data_file({"params_r": points[own]}) for own in self._shares(len(points))]
        jobs = [partial(self._density, data, part, "unconstrained") for part in parts]
        with self._running():
            return Draws.joined(self.workers.run(jobs)).values[:, 1:]

    def chains(self, data: Path, settings: Sequence[Mapping[str, Any]]) -> list[Chain]:
        """One NUTS chain for each set of arguments to cmdstanpy's `sample`."""
        outputs = [self._output(12) for _ in settings]

        def fraction() -> float:
            files = [file for own in outputs for file in own["output_dir"].glob("*.csv")]
            return sum(map(_rows_so_far, files)) / sum(
                int(own["iter_sampling"]) for own in settings
            )

        def run(own: Mapping[str, Any], output: dict[str, Any]) -> Chain:
            fit = self._model.sample(data, chains=1, show_progress=False, **own, **output)
            draws = Draws.read(fit.csv_files[0])
            adapted = own.get("adapt_engaged", True)
            metric = np.asarray(fit.inv_metric)[0] if adapted else own["inv_metric"]
            return Chain(draws, float(draws.scalar("stepsize__")[-1]), metric)

        with self._running():
            jobs = [partial(run, *pair) for pair in zip(settings, outputs, strict=True)]
            return self.workers.run(jobs, fraction)


def _gave_up(console: str) -> bool:
    """Whether the optimiser stopped by itself. cmdstanpy does not pass on its exit code."""
    if "Initial log joint probability" in console:
        return "Optimization terminated" in console
    return bool(re.search("Initialization|Unrecoverable|Exception", console))


def _rows_so_far(path: Path) -> float:
    """About how many draws a growing CSV file holds, judged from its first few."""
    with path.open("rb") as file:
        rows = list(islice((line for line in file if not line.startswith(b"#")), 1, 6))
        if len(rows) < 5:
            return len(rows)
        return 5 + 5 * (path.stat().st_size - file.tell()) / sum(map(len, rows))
