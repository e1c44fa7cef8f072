"""What plugins of every kind use. The modules beside this one add what each kind needs."""

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.assumptions import Assumptions
from stresskit.data.labels import Episode, Labeller
from stresskit.data.seasons import seasonally_adjusted
from stresskit.data.unit_names import unit_of
from stresskit.data.variables import Role, Variable
from stresskit.errors import BadSetting, unknown_name
from stresskit.expressions.expression import Expression
from stresskit.files import read_toml
from stresskit.prose import counted, listed, spoken
from stresskit.settings import Settings

__all__ = [
    "Assumptions",
    "BadSetting",
    "Booleans",
    "Episode",
    "Expression",
    "Floats",
    "Integers",
    "Labeller",
    "Role",
    "Settings",
    "Variable",
    "counted",
    "listed",
    "read_toml",
    "seasonally_adjusted",
    "spoken",
    "unit_of",
    "unknown_name",
]
