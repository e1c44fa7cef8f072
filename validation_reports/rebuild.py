"""Rebuild the example reports from the embedded data: `make reports`, or `python rebuild.py [FOLDER]`."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import stresskit

HERE = Path(__file__).parent
SUITES = {"default": None, "broken": HERE / "broken.toml"}
# The paths alone take tens of megabytes, so only what is there to be read is kept.
KEPT = ("report.html", "report.md", "report.pdf", "figures/", "results.json")


def rebuild(name: str, target: Path) -> None:
    with TemporaryDirectory() as scratch:
        run = stresskit.run(SUITES[name], Path(scratch, name), progress=True)
        if run.errors:
            sys.exit("\n".join(run.errors))
        for stale in target.glob("figures/figure-*.svg"):
            stale.unlink()
        for file in run.manifest.outputs:
            if file.startswith(KEPT):
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(run.folder / file, target / file)
    print(f"{target}: {run.verdicts.overall.status}. {run.verdicts.overall.reason}")


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else HERE
    for name in SUITES:
        rebuild(name, folder / name)
