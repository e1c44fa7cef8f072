"""`stresskit pretrain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from stresskit.cli.console import say
from stresskit.cli.fit import parsed_setting
from stresskit.errors import StresskitError, unknown_name
from stresskit.prose import listed, spoken
from stresskit.registry import make_generator


def pretrain(
    panel: Path,
    /,
    *,
    out: Path,
    leave_out: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    device: str | None = None,
    seed: int = 0,
    generator: str = "cvae",
    setting: Annotated[list[str] | None, Parameter(name="--set")] = None,
) -> None:
    """Learn weights from a panel of economies, in vintages, for the setting `pretrained`.

    Parameters
    ----------
    panel
        A table with a row for each economy and period and a column called economy or country, or a folder
        with a file for each economy.
    out
        A new or empty folder for the weights.
    leave_out
        Economies not to learn from, so that the weights can be tested on them.
    device
        cpu, which is the default, or cuda.
    seed
        Fixes the weights, on one kind of machine.
    generator
        The generator's name.
    setting
        One of the generator's own settings, such as `--set latent_dim=12`. May be repeated.
    """
    from stresskit.data.panel import read_panel
    from stresskit.files import explaining_write_errors
    from stresskit.generators.pretraining import CanPretrain
    from stresskit.workers import Workers

    settings = dict(map(parsed_setting, setting or ())) | ({"device": device} if device else {})
    model = make_generator(generator, **{"random_state": seed} | settings)
    if not isinstance(model, CanPretrain):
        raise StresskitError(f"The generator {generator!r} has no weights to pre-train.")
    # Vintages of two panels in one folder would be used as if they were one set.
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StresskitError(f"{out} exists, and is not an empty folder. Choose another with --out.")
    histories = read_panel(panel)
    for name in leave_out or ():
        if name not in histories:
            raise unknown_name("economy", name, histories)
    histories = {name: history for name, history in histories.items() if name not in (leave_out or ())}
    if not histories:
        raise StresskitError("Every economy is left out, so there is nothing to learn from.")
    with explaining_write_errors(out):
        out.mkdir(parents=True, exist_ok=True)
    with Workers(progress=True) as workers:
        total = len(model.vintage_ends(histories))
        for vintage in workers.track(model.pretrain(histories, out), "Pre-training", total):
            episodes = listed([f"{count} {spoken(label)}" for label, count in vintage.episodes.items()])
            economies = "1 economy" if len(vintage.economies) == 1 else f"{len(vintage.economies)} economies"
            say(f"Wrote {vintage.file}, from {economies}. Episodes: {episodes}.")
    say(f"To use them, set pretrained = '{out}'.")
