"""Install conda-forge's packages, from the mirror that the user's conda or pixi is set to use."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from irtfish.errors import ToolchainError

_CHANNEL = "conda-forge"
# One of these files marks a folder as irtfish's, from before the first download.
_UNFINISHED, _FINISHED = "irtfish-is-installing", "finished"
# Where conda and mamba keep their settings. A later place overrides an earlier one.
_FOLDERS = (
    "/etc/conda",
    "/var/lib/conda",
    "$CONDA_EXE/../..",
    "$CONDA_ROOT",
    "$MAMBA_ROOT_PREFIX",
    "$XDG_CONFIG_HOME/conda",
    "~/.config/conda",
    "~/.conda",
)
_IN_A_FOLDER = (".condarc", "condarc", "condarc.d", ".mambarc")
_PLACES = (
    *(f"{folder}/{name}" for folder in _FOLDERS for name in _IN_A_FOLDER),
    "~/.condarc",
    "~/.mambarc",
    *(f"$CONDA_PREFIX/{name}" for name in _IN_A_FOLDER),
    "$CONDARC",
    "$MAMBARC",
)


def _settings_files() -> Iterator[Path]:
    for place in _PLACES:
        path = Path(os.path.normpath(os.path.expanduser(os.path.expandvars(place))))  # noqa: PTH111  Path.expanduser raises where there is no home
        with suppress(PermissionError):
            files = sorted(path.glob("*.y*ml")) if path.is_dir() else [path]
            yield from (file for file in files if file.is_file() and os.access(file, os.R_OK))


def _settings() -> Iterator[dict[str, Any]]:
    """Those of each file, and then those of the variables."""
    import yaml

    for file in _settings_files():
        try:
            yield dict(yaml.safe_load(file.read_bytes()) or {})
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise ToolchainError(f"Cannot read conda's settings in {file}: {error}") from error
    for program in ("CONDA", "MAMBA"):
        yield {
            "channel_alias": os.getenv(f"{program}_CHANNEL_ALIAS"),
            "channels": os.getenv(f"{program}_CHANNELS", "").split(","),
        }


def channel() -> str:
    """The address of conda-forge's mirror, or its plain name where no setting gives one."""
    named = listed = alias = None
    for settings in _settings():
        if base := (settings.get("custom_channels") or {}).get(_CHANNEL):
            named = f"{base.rstrip('/')}/{_CHANNEL}"
        for key in ("custom_multichannels", "mirrored_channels"):
            named = next(iter((settings.get(key) or {}).get(_CHANNEL) or ()), named)
        channels = [*(settings.get("channels") or ()), *(settings.get("default_channels") or ())]
        addresses = (entry.strip().rstrip("/") for entry in channels)
        listed = next(
            (address for address in addresses if address.endswith(f"/{_CHANNEL}")), listed
        )
        if base := settings.get("channel_alias"):
            alias = f"{base.rstrip('/')}/{_CHANNEL}"
    return os.path.expandvars(named or listed or alias or _CHANNEL)


def is_installed(prefix: Path) -> bool:
    return (prefix / _FINISHED).exists()


def _claim(prefix: Path) -> None:
    """Clear what an interrupted installation left. Any other folder is someone else's."""
    prefix.mkdir(parents=True, exist_ok=True)
    left = set(prefix.iterdir())
    if left and prefix / _UNFINISHED not in left:
        raise ToolchainError(
            f"{prefix} already holds files, which irtfish will not remove. Rename that folder, or "
            "delete it if it is left from an interrupted installation."
        )
    (prefix / _UNFINISHED).touch()
    for entry in left - {prefix / _UNFINISHED}:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def install_packages(names: list[str], prefix: Path) -> None:
    """They are installed in place, since they record their own location."""
    from rattler import Config, Gateway, VirtualPackage, install, solve

    async def fetch(downloads: Path) -> None:
        config = Config.load_from_default_locations("pixi")
        records = await solve(
            [channel()],
            names,
            gateway=Gateway.from_config(config, cache_dir=downloads / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(
            records, prefix, cache_dir=downloads / "packages", show_progress=False, config=config
        )

    _claim(prefix)
    # rattler locks what it downloads, which the cache's file system may not allow.
    with tempfile.TemporaryDirectory(prefix="irtfish-") as downloads:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            asyncio.run(fetch(Path(downloads)))
        else:  # A notebook already runs an event loop in this thread.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, fetch(Path(downloads))).result()
    (prefix / _UNFINISHED).rename(prefix / _FINISHED)
