"""How a launch or a training ended."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    FINISHED = "finished"
    UNKNOWN = "unknown"
    FAILED = "failed"
    KILLED = "killed"
    UNFINISHED = "unfinished"
    RUNNING = "running"


class Cause(StrEnum):
    CUDA_OOM = "cuda_oom"
    HOST_OOM = "host_oom"
    CUDA_ERROR = "cuda_error"
    NCCL = "nccl"
    DISK_FULL = "disk_full"
    USAGE_ERROR = "usage_error"
    EXCEPTION = "exception"
    TIMEOUT = "timeout"
    PREEMPTED = "preempted"
    INTERRUPTED = "interrupted"

    @property
    def outcome(self) -> Outcome:
        from_outside = self in (Cause.TIMEOUT, Cause.PREEMPTED, Cause.INTERRUPTED)
        return Outcome.KILLED if from_outside else Outcome.FAILED


@dataclass(frozen=True, slots=True)
class Failure:
    """The root cause that ended a launch, and the line that shows it."""

    cause: Cause
    message: str
    path: str
    line: int
    excerpt: str = ""
    while_saving: bool = False  # Only such a failure can fail a training that had finished.
