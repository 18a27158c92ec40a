"""Fit all the models of a job, so that one failure does not lose the others."""

from contextlib import suppress

from irtfish.cmdstan.build import executables
from irtfish.cmdstan.toolchain import find_toolchain
from irtfish.errors import IrtfishError
from irtfish.fitting.job import Job
from irtfish.fitting.run import fit_model
from irtfish.results.comparison import Comparison, rank
from irtfish.results.fit import Fit
from irtfish.system.host import granted_cores
from irtfish.system.progress import Progress


def fit_models(job: Job, progress: Progress) -> Comparison:
    """If every model fails, the first one's error is raised."""
    find_toolchain(progress)
    # A failure stops the compilers that are still running, so users' files go last. Each fit
    # then compiles whatever it lacks, and meets its own error.
    models = sorted((choice.model for choice in job.choices), key=lambda m: bool(m.user_file))
    with suppress(IrtfishError):
        executables(models, granted_cores(job.running.cores), progress, small=job.is_small)

    fits: dict[str, Fit] = {}
    errors: list[Exception] = []
    failures: dict[str, str] = {}
    for choice in job.choices:
        labelled = Progress(job.running.quiet, choice.label)
        labelled.seconds.update(progress.seconds)
        try:
            fits[choice.label] = fit_model(job, choice, labelled)
        except Exception as error:
            errors.append(error)
            failures[choice.label] = str(error) if isinstance(error, IrtfishError) else repr(error)
            labelled.notice(f"Failed. {failures[choice.label]}")
    if not fits:
        raise errors[0]
    return rank(fits, failures)
