"""The settings of a plan that are not options of `fit` or `simulate`."""

import re
from dataclasses import dataclass

from irtfish.errors import InputError
from irtfish.options import Names, Options, option

# Slurm's syntax for each setting. It also keeps line breaks out of the job script.
_FORMS = {
    "partition": (r"[\w.,+-]+", "a partition's name"),
    "account": (r"[\w.@+-]+", "an account's name"),
    "time": (r"(\d{1,4}-)?\d{1,6}(:\d\d?){0,2}", 'a time such as "2:00:00" or "1-12"'),
    "memory": (r"\d+[KMGTkmgt]?B?|none", 'a size such as "4G", or "none"'),
}
# The script depends on these, or the plan has a setting for them.
_RESERVED = r"--(array|job-name|output|wrap|cpus-per-task|ntasks|time|mem|partition|account)(=|$)"


@dataclass(frozen=True)
class Study(Options):
    out: str | None = option(None, "The folder of results. By default, PLAN-results.")
    seed: int = option(1, "The seed that every task's seeds derive from.", least=0)
    replicates: int = option(1, "Replicates of each condition.", least=1)


@dataclass(frozen=True)
class Slurm(Options):
    """What each job of the array asks for."""

    partition: str | None = option(None, "By default, the cluster's own choice.")
    account: str | None = option(None, "By default, the cluster's own choice.")
    time: str = option("1:00:00", "The time limit of each job.")
    memory: str | None = option(None, 'The memory of each job, or "none". By default, 4G.')
    cores: int = option(1, "The cores of each job.", least=1)
    fits_per_job: int | None = option(None, "By default, judged from the data's size.", least=1)
    most_jobs: int | None = option(None, "The most jobs in the array.", least=1)
    most_running: int | None = option(None, "The most jobs that run at once.", least=1)
    sbatch: Names = option((), "Further options, such as --qos=short.")
    setup: Names = option((), "Shell commands that each job runs first.")

    def __post_init__(self) -> None:
        for name in ("sbatch", "setup"):  # A single line is not split at its commas.
            if isinstance(line := getattr(self, name), str):
                object.__setattr__(self, name, (line,))
        super().__post_init__()
        for name, (form, wanted) in _FORMS.items():
            value = getattr(self, name)
            if value is not None and not re.fullmatch(form, value, re.ASCII):
                raise InputError(f"{name} must be {wanted}, not {value!r}.")
        for word in self.sbatch:
            if not re.fullmatch(r"--[a-z][a-z-]*(=[^\\]+)?", word) or not word.isprintable():
                raise InputError(f"sbatch takes options such as '--qos=short', not {word!r}.")
            if re.match(_RESERVED, word):
                raise InputError(
                    f"irtfish sets {word.partition('=')[0]} itself. Take it out of sbatch."
                )
        if self._has_other_memory and self.memory_request:
            raise InputError(
                "Slurm takes one request for memory, and sbatch has one already. Take out memory."
            )

    @property
    def _has_other_memory(self) -> bool:
        return any(word.startswith("--mem-per-") for word in self.sbatch)

    @property
    def memory_request(self) -> str | None:
        """The value of --mem, which Slurm refuses beside --mem-per-cpu or --mem-per-gpu."""
        memory = self.memory or ("none" if self._has_other_memory else "4G")
        return None if memory == "none" else memory

    @property
    def clusters(self) -> list[str]:
        """Those that sbatch may choose from. "" stands for the cluster that the user is on."""
        named = [word for word in self.sbatch if re.match("--clusters?=", word)]
        return named[-1].partition("=")[2].split(",") if named else [""]

    @property
    def seconds(self) -> int:
        """The time limit. Slurm reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
        days, _, clock = self.time.rpartition("-")
        parts = list(map(int, clock.split(":")))
        units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
        return 86400 * int(days or 0) + sum(a * b for a, b in zip(parts, units, strict=False))
