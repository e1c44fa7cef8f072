"""When actuals should send a model back for review.

The cells of a path are far from independent, so every limit comes from the forecast's own paths.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stresskit.arrays import Floats
from stresskit.exhibits import Cell, Table
from stresskit.runs.record import Monitoring

_JOINT = ["Breadth", "Depth"]
_SHARES = {"joint": 0.3, "key": 0.55, "other": 0.15}
"""Of the false alarms. The key variables, on which losses mostly depend, get the keenest triggers."""
_SHOWN = 25


def band_of(draws: Floats, width: float) -> Floats:
    """The lower end, the median and the upper end."""
    return np.quantile(draws, [(1 - width) / 2, 0.5, (1 + width) / 2], axis=0)


class Triggers:
    """Two triggers on all cells together, and one for each variable.

    `draws` is (paths, cells), and `names` gives each cell's variable. Together the triggers are breached by
    `false_alarm` of the draws. The `key` variables have a share of that to themselves, so that their triggers
    do not dull as other variables are added.
    """

    def __init__(self, draws: Floats, names: pd.Index, key: Collection[str], settings: Monitoring) -> None:
        self._ordered, self._names, self._settings = np.sort(draws, axis=0), names, settings
        self._band = band_of(draws, settings.band)
        own = self.statistics(draws)
        is_joint, is_key = own.columns.isin(_JOINT), own.columns.isin(key)
        groups = {
            "joint": own.loc[:, is_joint],
            "key": own.loc[:, is_key],
            "other": own.loc[:, ~is_joint & ~is_key],
        }
        usual = own.quantile(0.95).clip(lower=1e-9)
        worst = {
            name: (group / usual[group.columns]).max(axis=1) for name, group in groups.items() if group.size
        }
        # The groups tend to breach together, so their shares can grow until all of them reach the rate.
        for growth in np.arange(4, 0, -0.05):
            shares = {name: min(growth * _SHARES[name], 1) * settings.false_alarm for name in worst}
            multiples = {
                name: worst[name].quantile(1 - shares[name], interpolation="higher") for name in worst
            }
            if (
                np.any([worst[name] > multiples[name] for name in worst], axis=0).mean()
                <= settings.false_alarm
            ):
                break
        self.limits = pd.concat([usual[groups[name].columns] * multiples[name] for name in worst])[
            own.columns
        ]

    def statistics(self, paths: Floats) -> pd.DataFrame:
        """For each of `paths` (n, cells), every trigger's value."""
        reach = self._in_band_widths(paths - self._band[1], paths)
        places = [
            np.searchsorted(cell, values, "left") + np.searchsorted(cell, values, "right")
            for cell, values in zip(self._ordered.T, paths.T, strict=True)
        ]
        scores = np.abs(ndtri((np.transpose(places) / 2 + 0.5) / (len(self._ordered) + 1)))
        # Ranks stop at the last path, so the distance beyond it is added.
        beyond = paths - paths.clip(self._ordered[0], self._ordered[-1])
        scores += self._in_band_widths(beyond, paths) * ndtri((1 + self._settings.band) / 2)
        single = pd.DataFrame(scores.T**2).groupby(self._names.to_numpy(), sort=False).mean().T ** 0.5
        joint = pd.DataFrame(np.transpose([(reach > 1).mean(axis=1), reach.max(axis=1)]), columns=_JOINT)
        return pd.concat([joint, single], axis=1)

    def table(self, actual: Floats) -> Table:
        values = self.statistics(actual[None]).iloc[0]
        rows: list[list[Cell]] = [
            [str(name), float(value), float(limit), "breached" if value > limit else "not breached"]
            for (name, value), limit in zip(values.items(), self.limits, strict=True)
        ]
        if len(rows) > _SHOWN:
            rows = [row for row in rows if row[0] in _JOINT or row[-1] == "breached"]
        note = " ".join(f"{name}: {meaning}" for name, meaning in self._settings.triggers().items())
        return Table(title="Triggers", columns=["Trigger", "Value", "Limit", "State"], rows=rows, note=note)

    def _in_band_widths(self, distances: Floats, paths: Floats) -> Floats:
        """1 is the way from the median to the band's edge, on the side where each path lies."""
        lower, median, upper = self._band
        room = np.where(paths > median, upper - median, median - lower)
        # At a floor one side of the band has no width, so the other side lends its scale.
        room = np.where(room > 0, room, upper - lower)
        found: Floats = np.divide(np.abs(distances), room, out=np.zeros_like(distances), where=room > 0)
        return found
