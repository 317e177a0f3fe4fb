"""The cause of a failure is the first fatal error after a launch's last step, and not one of its echoes."""

import pytest

from importer.errors import NotASourceError
from importer.model import Cause, Ending
from tests.support.consoles import Console, bar, traceback
from tests.support.formats import read


def slurm(reason=""):
    return f"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-01-01T00:00:00 {reason}***\n"


def torchrun(code):
    failed = f"E0101 00:00:00.0 1 api.py:869] failed (exitcode: {code}) local_rank: 0 (pid: 5) of binary: python\n"
    return failed + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ", "launch_agent")


OUT_OF_MEMORY = traceback("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
WATCHDOG = "[rank1]:[E ProcessGroupNCCL.cpp:563] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL()\n"
FULL_DISK = "OSError: [Errno 28] No space left on device"
KERNEL = "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n"
SIGTERM = "W0101 00:00:00.0 1 api.py:704] Received Signals.SIGTERM death signal, shutting down workers\n"
HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"

ENDS = {
    "CUDA memory": (OUT_OF_MEMORY, "cuda_oom"),
    "NPU memory": (traceback("RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB"), "cuda_oom"),
    "TensorFlow memory": (traceback("tensorflow.errors.ResourceExhaustedError: Graph execution error:"), "cuda_oom"),
    "the kernel's killer": ("run.sh: line 3:  812 Killed     python train.py\n" + KERNEL, "host_oom"),
    "a worker killed under torchrun": (torchrun(-9), "host_oom"),
    "a worker killed under DeepSpeed": ("[ERROR] [launch.py:325] ['x'] exits with return code = -9\n", "host_oom"),
    "a loader killed": (traceback("RuntimeError: DataLoader worker (pid 5) is killed by signal: Killed."), "host_oom"),
    "a device assert": (traceback("RuntimeError: CUDA error: device-side assert triggered"), "cuda_error"),
    "an NPU fault": (traceback("RuntimeError: ACL stream synchronize failed, error code:507015"), "cuda_error"),
    "a hung collective": (WATCHDOG + torchrun(-6), "nccl"),
    "a hung collective, cancelled later": (WATCHDOG + slurm("DUE TO TIME LIMIT "), "nccl"),
    "a full disk": (traceback(FULL_DISK), "disk_full"),
    "any exception": (traceback("KeyError: 'labels'") + torchrun(1), "exception"),
    "an exception of an unusual name": (traceback("torch._dynamo.exc.Unsupported: call"), "exception"),
    "such an exception, then its echo": (traceback("torch._dynamo.exc.Unsupported: call") + WATCHDOG, "exception"),
    "an error quoted in a frame": (
        "Traceback (most recent call last)\n│ log('CUDA out of memory') │\nKeyError: 1\n",
        "exception",
    ),
    "a launcher's word alone": (torchrun(1), "exception"),
    "a segmentation fault": ("run.sh: line 3:  812 Segmentation fault      python train.py\n", "exception"),
    "a core dump": ("run.sh: line 3:  812 Bus error      (core dumped) python train.py\n", "exception"),
    "the time limit": (slurm("DUE TO TIME LIMIT "), "timeout"),
    "the time limit, after its signal": (SIGTERM + slurm("DUE TO TIME LIMIT ") + torchrun(-15), "timeout"),
    "preemption": (slurm("DUE TO PREEMPTION "), "preempted"),
    "a requeue": (slurm("DUE TO JOB REQUEUE "), "preempted"),
    "a cancel": (slurm() + traceback("RuntimeError: Connection reset by peer"), "interrupted"),
    "Ctrl-C": (traceback("KeyboardInterrupt"), "interrupted"),
    "SIGTERM under DeepSpeed": ("[INFO] [launch.py:325] Main process received SIGTERM, exiting\n", "interrupted"),
    "a hangup": (SIGTERM.replace("SIGTERM", "SIGHUP"), "interrupted"),
    "memory, then its echoes": (OUT_OF_MEMORY + WATCHDOG + torchrun(1) + slurm(), "cuda_oom"),
    "an echo that came first": (WATCHDOG + OUT_OF_MEMORY, "cuda_oom"),
    "memory, and an error in its handler": (OUT_OF_MEMORY + HANDLING + traceback("ValueError: x"), "cuda_oom"),
    "a handled error, then the disk": (traceback("KeyError: 1") + HANDLING + traceback(FULL_DISK), "disk_full"),
}


def last_trace(console):
    return read(console.text).traces[-1]


@pytest.mark.parametrize("end", ENDS)
def test_each_end_has_its_cause(end):
    text, cause = ENDS[end]
    assert last_trace(Console().launch(until=35, dying="\n" + text)).failure.cause == cause


def test_every_cause_is_among_them():
    assert {cause for _, cause in ENDS.values()} | {"usage_error"} == set(Cause)


def test_a_rejected_command_line_is_a_launch_of_its_own():
    usage = "nohup: Eingabe wird ignoriert\nusage: train.py [-h]\ntrain.py: error: unrecognized arguments: --lr\n"
    first, second = read(Console().launch(until=35, dying=OUT_OF_MEMORY).say(usage).text).traces
    assert (first.failure.cause, second.failure.cause, second.setup.script) == ("cuda_oom", "usage_error", "train.py")


def test_a_failure_names_its_line_and_quotes_its_traceback():
    console = Console().launch(until=35, dying=OUT_OF_MEMORY)
    failure = last_trace(console).failure
    assert console.text.split("\n")[failure.line - 1] == failure.message == OUT_OF_MEMORY.splitlines()[-1]
    assert failure.excerpt.endswith(OUT_OF_MEMORY.strip())


def test_a_secret_in_an_error_is_redacted():
    token = "hf_" + "aB3" * 12
    assert token not in repr(last_trace(Console().launch(until=35, dying=traceback(f"OSError: {token}"))).failure)


@pytest.mark.parametrize(
    "text",
    [
        OUT_OF_MEMORY + "".join(bar(step, 100, 90) for step in (36, 37, 38)),
        "Exception ignored in: <function _Loader.__del__>\n" + traceback("AssertionError: not a child"),
        "--- Logging error ---\n" + traceback("TypeError: not all arguments converted"),
        "x.py:3: UserWarning: CUDA out of memory may follow\n",
        "ValueError: only printed, never raised\n",
    ],
    ids=["outlived", "in a destructor", "in a logger", "in a warning", "without a traceback"],
)
def test_an_error_that_ends_nothing_is_no_failure(text):
    assert last_trace(Console().launch(until=35, dying="\n" + text)).failure is None


@pytest.mark.parametrize(("function", "cause"), [("save_model", "disk_full"), ("plot", None)])
def test_after_the_finish_only_a_failed_save_counts(function, cause):
    trace = last_trace(Console().launch().say(traceback(FULL_DISK, function)))
    assert (trace.ending, trace.failure and trace.failure.cause) == (Ending.FINISHED, cause)


def test_a_launch_that_dies_before_its_first_step_is_a_run_without_points(trainings):
    [training] = trainings(bar(0, 100) + OUT_OF_MEMORY)
    assert (training.failure.cause, training.series, training.planned_steps) == ("cuda_oom", {}, 100)


def test_any_other_programs_traceback_is_no_source():
    with pytest.raises(NotASourceError, match="no training output"):
        read('Traceback (most recent call last):\n  File "build.py", line 1, in <module>\nValueError: x\n')
