"""The base class of reporter plugins."""

from abc import abstractmethod
from pathlib import Path

from stresskit.runs.document.model import Document
from stresskit.settings import Settings


class Reporter(Settings):
    """Renders a document in one format. Its fields are the keys of its table in a suite."""

    @abstractmethod
    def write(self, document: Document, folder: Path) -> list[Path]:
        """Write into `folder`, which exists, and return every file written."""
