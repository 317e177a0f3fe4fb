"""The project's words as small typed values. Every layer speaks in these."""

from importer.model.failures import Cause, Failure, Outcome
from importer.model.files import CheckpointFolder, Fate, File, Omission
from importer.model.series import EXACT, FLOAT32, Floats, Integers, Mask, Metrics, Rounding, Series, distinct, loss_key
from importer.model.sources import Best, Companion, Ending, Precedence, Save, Setup, Source, Trace
from importer.model.trainings import Checkpoint, Evidence, Fingerprint, Launch, Member, Resume, Training
from importer.model.unplaced import Unplaced

__all__ = [
    "EXACT",
    "FLOAT32",
    "Best",
    "Cause",
    "Checkpoint",
    "CheckpointFolder",
    "Companion",
    "Ending",
    "Evidence",
    "Failure",
    "Fate",
    "File",
    "Fingerprint",
    "Floats",
    "Integers",
    "Launch",
    "Mask",
    "Member",
    "Metrics",
    "Omission",
    "Outcome",
    "Precedence",
    "Resume",
    "Rounding",
    "Save",
    "Series",
    "Setup",
    "Source",
    "Trace",
    "Training",
    "Unplaced",
    "distinct",
    "loss_key",
]
