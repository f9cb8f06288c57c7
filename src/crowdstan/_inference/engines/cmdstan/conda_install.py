"""Script: install conda-forge's CmdStan at the prefix given as the only argument."""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

_CHANNEL = "conda-forge"


def channel() -> str:
    """conda-forge, at the mirror that the user's conda or mamba is set to use, if any."""
    import yaml

    settings: dict[str, Any] = {}
    names = (".config/conda/.condarc", ".conda/.condarc", ".condarc", ".mambarc")
    files = [Path("/etc/conda/.condarc"), *(Path.home() / name for name in names)]
    for file in filter(Path.is_file, [*files, Path(os.environ.get("CONDARC", ""))]):
        settings |= yaml.safe_load(file.read_bytes()) or {}
    mirrors = (settings.get("mirrored_channels") or {}).get(_CHANNEL, [])
    mirrors += [c for c in settings.get("channels") or [] if c.rstrip("/").endswith(f"/{_CHANNEL}")]
    host = (settings.get("custom_channels") or {}).get(_CHANNEL)
    host = host or os.environ.get("CONDA_CHANNEL_ALIAS") or settings.get("channel_alias")
    return str(mirrors[0] if mirrors else f"{host.rstrip('/')}/{_CHANNEL}" if host else _CHANNEL)


async def install(prefix: Path) -> None:
    import rattler

    downloads = prefix.with_name("downloads")
    config = rattler.Config.load_from_default_locations("pixi")  # Its mirrors and proxies.
    records = await rattler.solve(
        [channel()],
        ["cmdstan >=2.37,<3"],
        gateway=rattler.Gateway.from_config(config, cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # The installer writes the prefix, unquoted, into the compiler's link flags, where a
    # space breaks them. Builds name the real folders themselves, so a dummy does no harm.
    awkward = re.search(r"[^\w./+-]", str(prefix))
    await rattler.install(
        records,
        target_prefix=prefix,
        cache_dir=downloads / "packages",
        alternative_target_prefix="/nonexistent/crowdstan" if awkward else None,
        show_progress=False,
        client=rattler.Client.from_config(config),
    )
    shutil.rmtree(downloads, ignore_errors=True)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1])))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
