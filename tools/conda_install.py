"""Installs packages from conda-forge into a folder, with no conda at hand.

usage: conda_install.py FOLDER PACKAGE...
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler


async def install(folder: Path, packages: list[str]) -> None:
    # Nothing is left in the user's cache. Files are linked from it, so it is on the same file system.
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as cache:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=Path(cache)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, folder, cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(install(Path(sys.argv[1]).resolve(), sys.argv[2:]))
