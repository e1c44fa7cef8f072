"""Series that a scenario prescribes but no history can model. They travel beside the paths, as given."""

import re
from collections.abc import Collection

import pandas as pd

from stresskit.data.history import periods_per_year

# No table of history holds these, so one is not taken for a misspelt variable.
_CLIMATE = re.compile(r"(?<![a-z])(carbon|co2e?|emissions?|ghg|temperature|warming)(?![a-z])", re.IGNORECASE)


def is_prescribed(name: str, unmodelled: Collection[str]) -> bool:
    """For a given column that the model lacks. `unmodelled` are the history's columns that were too short."""
    return name in unmodelled or bool(_CLIMATE.search(name))


def on_periods(table: pd.DataFrame, periods: pd.PeriodIndex) -> pd.DataFrame:
    """Straight lines join the rows given. A longer row holds throughout, and shorter ones are averaged."""
    index = pd.PeriodIndex(table.index)
    table = table.interpolate(limit_area="inside")
    if periods_per_year(index) > periods_per_year(periods):
        return table.groupby(index.asfreq(periods.freqstr)).mean().reindex(periods)
    return table.reindex(periods.asfreq(index.freqstr)).set_axis(periods)
