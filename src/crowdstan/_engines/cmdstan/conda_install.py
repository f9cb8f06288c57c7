"""Script: install conda-forge's CmdStan at the prefix given as the only argument."""

import asyncio
import re
import shutil
import sys
from pathlib import Path


async def install(prefix: Path) -> None:
    import rattler

    downloads = prefix.with_name("downloads")
    records = await rattler.solve(
        ["conda-forge"],
        ["cmdstan >=2.37,<3"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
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
    )
    shutil.rmtree(downloads, ignore_errors=True)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1])))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
