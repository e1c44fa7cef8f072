from stresskit.evaluation.scales import Scales as Yardstick
from stresskit.evaluation.scales import reorder

__all__ = ["Yardstick", "reorder"]
