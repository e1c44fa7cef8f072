"""What a generator plugin uses, beside `stresskit.Generator` and the toolkit in `stresskit.statespace`."""

from stresskit.generators.checks import whole_number
from stresskit.generators.protocols import CanCondition, CanExpand, CanSave, HasLatent, LatentCodes
from stresskit.generators.support import Description, Support
from stresskit.threads import single_threaded

__all__ = [
    "CanCondition",
    "CanExpand",
    "CanSave",
    "Description",
    "HasLatent",
    "LatentCodes",
    "Support",
    "single_threaded",
    "whole_number",
]
