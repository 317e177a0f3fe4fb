"""The lines that show why a launch ended, as data. A line has the first signature that fits it."""

import re
from typing import NamedTuple

from importer.model import Cause
from importer.parsers.console.tape import Weight


class Signature(NamedTuple):
    cause: Cause
    weight: Weight
    cues: tuple[str, ...]  # One of them is in the line,
    pattern: re.Pattern[str] | None  # and so is this.


def _all(cause: Cause, weight: Weight, *lines: str | tuple[str, str]) -> list[Signature]:
    """Each line is a cue, or a cue and a pattern."""
    plain = tuple(line for line in lines if isinstance(line, str))
    narrowed = [Signature(cause, weight, (line[0],), re.compile(line[1])) for line in lines if isinstance(line, tuple)]
    return [*narrowed, Signature(cause, weight, plain, None)]


TRACEBACK = "Traceback (most recent call last)"
_RAISED = r"(?:^(?:[a-z]+: )?|\]: ?|what\(\): +)(?:[a-z_][\w.]*\.)?"
_ENDINGS = ("Error", "Exception", "StopIteration", "Timeout", "NotFound", "Exit")
_RAISED_CUES = tuple(ending + end for ending in _ENDINGS for end in ":\n")

SIGNATURES = (
    *_all(Cause.EXCEPTION, Weight.HARMLESS, "--- Logging error ---", "Exception ignored ", "Exception in thread "),
    *_all(
        Cause.EXCEPTION, Weight.CHAINED, "During handling of the above exception", "The above exception was the direct"
    ),
    *_all(Cause.EXCEPTION, Weight.OPENING, TRACEBACK),
    # The scheduler
    *_all(
        Cause.TIMEOUT,
        Weight.ROOT,
        "DUE TO TIME LIMIT",
        "PBS: job killed: walltime",
        "TERM_RUNLIMIT",
        ("] datetime: ", r"exiting program after [\d.]+ minutes"),
    ),
    *_all(
        Cause.PREEMPTED, Weight.ROOT, "DUE TO PREEMPTION", "DUE TO JOB REQUEUE", "DUE TO NODE FAILURE", "TERM_PREEMPT"
    ),
    *_all(
        Cause.INTERRUPTED,
        Weight.CANCEL,
        (" CANCELLED AT ", r"\*\*\* (?:JOB|STEP) "),
        "TERM_OWNER",
        "srun: Job step aborted",
        "srun: forcing job termination",
    ),
    # Memory
    *_all(
        Cause.CUDA_OOM,
        Weight.ROOT,
        "CUDA out of memory",
        "CUDA error: out of memory",
        "HIP out of memory",
        "NPU out of memory",
        "XPU out of memory",
        "MPS backend out of memory",
        "CUBLAS_STATUS_ALLOC_FAILED",
        "CUDNN_STATUS_ALLOC_FAILED",
        "cudaErrorMemoryAllocation",
        "OOM when allocating tensor",
        "RESOURCE_EXHAUSTED: Out of memory",
        "Failed to CUDA calloc",
        "[CUDA]: out of memory",
        ("ResourceExhaustedError", _RAISED + "ResourceExhaustedError"),
        ("OutOfMemoryError", _RAISED + "OutOfMemoryError"),
        ("out of memory", r"Cuda failure (?:\d+ )?'out of memory'"),
        ("EL0004", r"EL0004.*allocate memory"),
    ),
    *_all(
        Cause.HOST_OOM,
        Weight.ROOT,
        "oom-kill event",
        "oom_kill event",
        "Out of memory: Kill",
        "OOMKilled",
        ": Out Of Memory",
        "Exceeded job memory limit",
        "TERM_MEMLIMIT",
        "PBS: job killed: mem",
        "DefaultCPUAllocator: can't allocate",
        "DefaultCPUAllocator: not enough memory",
        "[Errno 12] Cannot allocate memory",
        "std::bad_alloc",
        "node running low on memory",
        ("MemoryError", _RAISED + r"(?:_Array)?MemoryError"),
    ),
    *_all(Cause.HOST_OOM, Weight.SYMPTOM, ("is killed by signal: ", r"signal: (?:Killed|Bus error)")),
    # The disk. PyTorch's writer does not pass on why a write failed, and it is a full disk that makes it fail.
    *_all(
        Cause.DISK_FULL,
        Weight.ROOT,
        "No space left on device",
        "Disk quota exceeded",
        "not enough space on the disk",
        "Not enough disk space",
        "PytorchStreamWriter failed writing file",
        ("unexpected pos ", r"inline_container.*unexpected pos"),
    ),
    # The device
    *_all(
        Cause.CUDA_ERROR,
        Weight.ROOT,
        "CUDA error: ",
        "HIP error: ",
        "cuDNN error: ",
        "CUDA driver error",
        "Triton Error [CUDA]",
        "CUDA_ERROR_ILLEGAL",
        "CUDA_ERROR_LAUNCH_FAILED",
        "uncorrectable ECC error",
        "cuda runtime error (",
        ("NPU function error", r"^(?!.*Hccl).*Error: .*NPU function error"),
        "NPU error, error code is",
        "ACL stream synchronize failed",
        "aicore exception",
        "aicore error",
        "vector core exception",
        ("9999: Inner Error", r"E\w9999: "),
        ("The Inner error is reported as above", "^(?!.*Hccl)"),
    ),
    # What the other ranks see
    *_all(
        Cause.NCCL,
        Weight.SYMPTOM,
        "Watchdog caught collective operation timeout",
        "NCCL error in",
        "NCCL Error ",
        "NCCL error: ",
        "NCCL communicator was aborted",
        "Some NCCL operations have failed",
        "ncclInternalError",
        "ncclSystemError",
        "ncclRemoteError",
        "ncclUnhandledCudaError",
        "HCCL error in",
        ("Hccl", r"Error: .*(?:operator name is|function error.*) Hccl"),
        "HCCL function error",
        "HCCL watchdog thread terminated",
        ("EI000", r"EI000[26]: "),
        ("Error: ", _RAISED + r"(?:Dist(?:Backend|Network|Store)|Rendezvous\w+)Error: (?!.*(?:listen|already in use))"),
        (
            "RuntimeError: ",
            r"RuntimeError: .*(?:Connection (?:closed|reset) by peer|Socket Timeout|Timed out waiting \d+ms)",
        ),
    ),
    *_all(
        Cause.USAGE_ERROR,
        Weight.ROOT,
        (
            ": error: ",
            r"\.py: error: |: error: (?:unrecognized arguments|the following arguments|argument -|ambiguous option)",
        ),
        "Some specified arguments are not used by the HfArgumentParser",
        "Some keys are not used by the HfArgumentParser",
        ("Error: ", r"^Error: (?:No such option|Missing option|Invalid value for)"),
    ),
    # Signals
    *_all(Cause.INTERRUPTED, Weight.ROOT, ("KeyboardInterrupt", _RAISED + r"KeyboardInterrupt\b")),
    *_all(
        Cause.INTERRUPTED,
        Weight.SIGNAL,
        ("death signal", r"Received (?:Signals\.)?\w+ death signal"),
        ("SignalException: ", "got signal"),
        "exiting program after receiving SIGTERM",
        "Main process received SIG",
        *((word, rf"(?:^|line \d+: +\d+ ){word}(?:$| {{2}}|: \d)") for word in ("Killed", "Terminated", "Hangup")),
    ),
    # Launchers. A worker that gets SIGKILL while its launcher lives was chosen by the kernel, for its memory.
    *_all(
        Cause.HOST_OOM,
        Weight.WRAPPER,
        "(exitcode: -9)",
        "exits with return code = -9",
        "died with <Signals.SIGKILL",
        "terminated with signal SIGKILL",
    ),
    *_all(Cause.INTERRUPTED, Weight.WRAPPER, "(exitcode: -15)", "(exitcode: -1)", "exits with return code = -15"),
    *_all(
        Cause.EXCEPTION,
        Weight.WRAPPER,
        "ChildFailedError",
        "failed (exitcode: ",
        "exits with return code = ",
        "ProcessRaisedException",
        "ProcessExitedException",
        ("CalledProcessError: ", "Command"),
        ("Exited with exit code", "srun: error"),
        ("exited with exit code", "pdsh@"),
    ),
    # Any other end
    *_all(
        Cause.EXCEPTION,
        Weight.ROOT,
        "Fatal Python error: ",
        ("Error: ", r"^(?:Syntax|Indentation|Tab)Error: "),
        ("Segmentation fault", r"(?:^|line \d+: +\d+ |: )Segmentation fault"),
    ),
    *_all(Cause.EXCEPTION, Weight.WRAPPER, "terminate called after throwing", " (core dumped)"),
    Signature(
        Cause.EXCEPTION,
        Weight.RAISED,
        _RAISED_CUES,
        re.compile(_RAISED + rf"(?:[A-Z]\w*)?(?:{'|'.join(_ENDINGS)})(?::|$)"),
    ),
)

UNUSUAL_EXCEPTION = Signature(Cause.EXCEPTION, Weight.RAISED, (), None)
"""For the line that ends a traceback and holds no cue."""

# A traceback quotes source code, and a warning or a retry may quote an error.
NOT_AN_ERROR = re.compile(
    r"""^\s*(?:│|raise |except |if |elif |print\(|#|File "|f?["'])|^\s{4,}\S+\("""
    r"|Warning: |\bWARNING\b(?!.*death signal)|\[W\d* |Retrying"
)
SAVING = re.compile(
    r"in (?:_?save\w*|\w+_save|write_end_of_file)$|while serializing|StreamWriter|unexpected pos", re.MULTILINE
)
