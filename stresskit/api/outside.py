"""What a plugin uses for a model that is fitted elsewhere, or whose settings name files."""

from stresskit.data.path_files import Vintage, read_path_files
from stresskit.generators.outside import OutsideGenerator, named_paths
from stresskit.generators.protocols import NotOffered, Offering, ReadsFiles, RunsCode

__all__ = [
    "NotOffered",
    "Offering",
    "OutsideGenerator",
    "ReadsFiles",
    "RunsCode",
    "Vintage",
    "named_paths",
    "read_path_files",
]
