"""Stores what a release writes, from the embedded data, for later releases to open.

Run it with that release installed: `python tests/released/write.py tests/released/v0.1.0 ITS_CHECKOUT`.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np

import stresskit
from stresskit.data.embedded import us_history

GENERATORS = ("cvae", "cvae_reference", "var", "bvar", "ar", "random_walk", "historical")
SUITE = """\
[data]
history = "history.csv"
as_of = "2007Q4"

[run]
horizon = 8
paths = 200
scenarios = ["severely_adverse"]

[variables."3-month Treasury rate"]
lower = -0.5

[labels]
adverse_unemployment_rise = 1.25

[generators.cvae]
epochs = 40
[generators.short_var]
plugin = "var"
lags = 1

[validators.backtest]
[validators.correlation]

[backtest]
max_origins = 12
max_refits = 2
paths = 100

[design.scenarios.jobless]
given = { "CPI inflation rate" = { 2008Q4 = 1.0 } }
conditions = ["peak(Unemployment rate) >= 6"]

[design.weighted]
count = 3

[reporters.markdown]
"""


def write_models(folder):
    history = us_history().loc[:"2007Q4"].copy()
    history.iloc[100, 1] = np.nan
    drawn = {}
    for name in GENERATORS:
        settings = {"draws": 8} if name == "bvar" else {}
        generator = stresskit.make_generator(name, horizon=8, random_state=0, **settings).fit(history)
        generator.save(folder / f"{name}.safetensors")
        for scenario in (None, "adverse"):
            values = generator.sample(20_000, scenario).values
            quantiles = np.quantile(values[:, [0, -1]], [0.1, 0.5, 0.9], axis=0)
            drawn[f"{name} {scenario or 'forecast'}"] = quantiles.round(3).tolist()
    (folder / "quantiles.json").write_text(json.dumps(drawn) + "\n")


def write_run(folder):
    us_history().to_csv(folder / "history.csv")
    (folder / "suite.toml").write_text(SUITE)
    stresskit.run(folder / "suite.toml", out=folder / "run")
    shutil.rmtree(folder / "run" / ".stresskit")


def write_examples(checkout, folder):
    """The code blocks of each page, without its prose."""
    folder.mkdir()
    for page in [checkout / "README.md", *(checkout / "docs").glob("*.md")]:
        blocks = re.findall(r"^```\w*(?: title=\S+)?\n.*?^```$", page.read_text(), re.DOTALL | re.MULTILINE)
        if kept := [block for block in blocks if not block.startswith(("```sh", "```\n"))]:
            (folder / f"{page.stem}.txt").write_text("\n\n".join(kept) + "\n")


if __name__ == "__main__":
    out, checkout = map(Path, sys.argv[1:])
    write_models(out)
    write_run(out)
    write_examples(checkout, out / "examples")
