"""What a generator plugin uses, beside `stresskit.Generator` and the toolkit in `stresskit.statespace`."""

from stresskit.data.inference import infer_variables
from stresskit.data.labels import LabelRule
from stresskit.files import atomic_write
from stresskit.generators.checks import whole_number
from stresskit.generators.pretraining import CanPretrain, Pretrained
from stresskit.generators.protocols import CanCondition, CanExpand, CanSave, HasLatent, LatentCodes
from stresskit.generators.support import Description, Support
from stresskit.threads import single_threaded

__all__ = [
    "CanCondition",
    "CanExpand",
    "CanPretrain",
    "CanSave",
    "Description",
    "HasLatent",
    "LabelRule",
    "LatentCodes",
    "Pretrained",
    "Support",
    "atomic_write",
    "infer_variables",
    "single_threaded",
    "whole_number",
]
