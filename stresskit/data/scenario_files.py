"""Published or in-house scenario tables, read into a library."""

from collections.abc import Sequence
from pathlib import Path

from stresskit.data.library import Library, Scenario
from stresskit.data.reading import read_history

_LABELS = {"severe": "severely_adverse", "adverse": "adverse", "base": "baseline", "explor": "stagflation"}


def read_scenario(path: str | Path) -> Scenario:
    path = Path(path)
    label = next((label for word, label in _LABELS.items() if word in path.name.lower()), "")
    beside = [f for f in path.parent.glob("*.csv") if "historic_domestic" in f.name.lower()]
    context = read_history(beside[0]) if beside else None
    return Scenario(path.stem, label, read_history(path), context, (str(path),))


def read_scenarios(paths: str | Path | Sequence[str | Path]) -> Library:
    roots = [Path(paths)] if isinstance(paths, str | Path) else map(Path, paths)
    files = [f for root in roots for f in (sorted(root.rglob("*.csv")) if root.is_dir() else [root])]
    names = {f: f.name.lower() for f in files}
    return Library(tuple(read_scenario(f) for f in files if "domestic" in names[f] and "histor" not in names[f]))
