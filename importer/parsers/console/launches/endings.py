"""How a launch ended: whether it finished, and which of its errors was the cause if it did not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from importer.model import Cause, Ending, Failure, Outcome, Trace
from importer.parsers.console.launches.record import Record
from importer.parsers.console.tape import Error, Sign, Weight

_LAST_GASP = 1  # Steps that a launch may still show after its fatal error: a closing bar, a rank that ran ahead.
_GRACE = 50  # And after a scheduler's notice.
_VAGUE = (Weight.WRAPPER, Weight.OPENING)


def ended(trace: Trace, record: Record, path: str) -> Trace:
    planned, finished_at = trace.setup.planned_steps, record.finished_at
    failure = _failure(record, path, until=finished_at or np.inf)
    # A script that catches the scheduler's signal winds up as if it had finished.
    stopped = failure and failure.cause.outcome is Outcome.KILLED and (trace.last_step or 0) < (planned or 0)
    if finished_at is not None and not stopped:
        late = _failure(record, path, after=finished_at)
        return replace(trace, ending=Ending.FINISHED, failure=late if late and late.while_saving else None)
    # Where only the rows of a log were kept, its last line is missing whatever happened.
    told = record.counted.dialect.marks_finish and (planned or record.by_trainer or record.launch.marks)
    return replace(trace, ending=Ending.OPEN if told else Ending.UNTOLD, failure=failure)


def _failure(record: Record, path: str, after: float = -1, until: float = np.inf) -> Failure | None:
    """The cause among the errors that the launch did not outlive."""
    positions, steps = record.progress
    advances = positions[np.diff(steps, prepend=-1) > 0]
    after = max([after, *advances[:1], *(mark.position for mark in record.marks(Sign.BANNER)[:1])])
    errors = [
        mark.error
        for mark in record.launch.marks
        if mark.error and after < mark.position < until
        if len(advances) - advances.searchsorted(mark.position) <= (_GRACE if mark.error.is_notice else _LAST_GASP)
    ]
    failure = _root_cause(errors)
    return failure and replace(failure, path=path)


def _root_cause(errors: Sequence[Error]) -> Failure | None:
    """The first fatal error, unless it is an echo and a later line has the reason."""
    fatal = _fatal(errors)
    telling = [error for error in fatal if error.weight not in _VAGUE]
    if not telling:
        vaguest_last = sorted(fatal, key=lambda e: (e.failure.cause is Cause.EXCEPTION, e.weight is Weight.OPENING))
        return vaguest_last[0].failure if fatal else None
    return next((error for error in telling if _explains(error, telling[0])), telling[0]).failure


def _explains(error: Error, first: Error) -> bool:
    cause = error.failure.cause
    if error.weight not in (Weight.ROOT, Weight.RAISED):
        return False
    if first.weight in (Weight.SIGNAL, Weight.CANCEL):  # What a dying program raises is not why it was stopped.
        return cause in (Cause.TIMEOUT, Cause.PREEMPTED, Cause.HOST_OOM)
    if first.weight is Weight.SYMPTOM:  # A job that hangs is cancelled in the end, which is not why it hung.
        return cause.outcome is Outcome.FAILED and (cause is not Cause.EXCEPTION or first.failure.cause is Cause.NCCL)
    return False


def _fatal(errors: Sequence[Error]) -> list[Error]:
    """Without exceptions that were handled, or only printed, or that end nothing."""
    fatal: list[Error] = []
    in_traceback = harmless = False
    for error in errors:
        if error.weight is Weight.HARMLESS:
            harmless = True
        elif error.weight is Weight.CHAINED:
            if fatal and fatal[-1].weight is Weight.RAISED:
                fatal[-1] = Error(Weight.OPENING, fatal[-1].failure)
            harmless = not fatal
        elif error.weight is Weight.OPENING:
            in_traceback |= not harmless
            fatal += [] if harmless else [error]
        elif error.weight is not Weight.RAISED or (in_traceback and not harmless):
            fatal.append(error)
        if error.weight in (Weight.RAISED, Weight.ROOT):
            harmless = False
    return fatal
