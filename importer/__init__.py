"""Turn old training output into MLflow runs."""

import importlib
from typing import TYPE_CHECKING

from importer.errors import BackfillError
from importer.version import VERSION as __version__

if TYPE_CHECKING:
    from importer.model import Training
    from importer.pipeline import (
        Action,
        Inspection,
        Report,
        Undoing,
        import_,
        inspect,
        load_config,
        read,
        sync,
        undo,
        verify,
    )

__all__ = [
    "Action",
    "BackfillError",
    "Inspection",
    "Report",
    "Training",
    "Undoing",
    "__version__",
    "import_",
    "inspect",
    "load_config",
    "read",
    "sync",
    "undo",
    "verify",
]


def __getattr__(name: str) -> object:
    """Load the verbs on first use, so that `--help` and worker processes start quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("importer.model" if name == "Training" else "importer.pipeline"), name)
