"""Small trainings, made directly from the model, for the tests of what people see."""

from dataclasses import replace

import numpy as np

from importer.model import (
    Best,
    Cause,
    Checkpoint,
    Evidence,
    Failure,
    File,
    Launch,
    Member,
    Outcome,
    Resume,
    Series,
    Training,
)

START = 1_600_000_000_000
MINUTE = 60_000


def curve(first, last, every=10, start=START, above=0.0):
    """A falling loss, at one step a minute."""
    steps = np.arange(first, last + 1, every)
    return Series.of(steps, 1 + 2 / (1 + steps / 50) + above, start + (steps - first + every) * MINUTE)


def clean(**changes):
    loss, end = curve(10, 300), START + 300 * MINUTE
    launch = Launch(1, Outcome.FINISHED, START, end, {"loss": loss}, first_step=10, last_step=300)
    training = Training(
        name="tiny",
        path="/archive/tiny",
        format="trainer_state",
        outcome=Outcome.FINISHED,
        started=START,
        ended=end,
        series={"loss": loss},
        launches=(launch,),
        members=(Member(File("/archive/tiny/trainer_state.json", 100, end), "trainer_state", "its state"),),
        last_step=300,
        planned_steps=300,
    )
    return replace(training, **changes)


def out_of_memory(message="torch.OutOfMemoryError: CUDA out of memory.", excerpt=None):
    return Failure(Cause.CUDA_OOM, message, "/archive/tiny/train.log", 42, excerpt or f"Traceback:\n{message}")


def resumed(failure=None, start=START, **changes):
    """Out of memory at step 180, then resumed from 100 and finished at 300."""
    restart = start + 200 * MINUTE
    end = restart + 200 * MINUTE
    first = Launch(
        1,
        Outcome.FAILED,
        start,
        start + 180 * MINUTE,
        {"loss": curve(10, 180, start=start, above=0.05)},
        first_step=10,
        last_step=180,
        abandoned_after=100,
        failure=failure or out_of_memory(),
    )
    second = Launch(
        2,
        Outcome.FINISHED,
        restart,
        end,
        {"loss": curve(110, 300, start=restart)},
        first_step=110,
        last_step=300,
        resumed_from=100,
        settings={"resume_from_checkpoint": "tiny/checkpoint-100"},
    )
    training = clean(
        started=start,
        ended=end,
        series={"loss": curve(10, 300, start=start)},
        launches=(first, second),
        resumes=(Resume(100, Evidence.LOGGED),),
        best=Best(200, 1.25, "eval_loss", "tiny/checkpoint-200"),
        checkpoints=(
            Checkpoint(50, time=start + 50 * MINUTE, on_disk=False),
            *(
                Checkpoint(
                    step,
                    f"/archive/tiny/checkpoint-{step}",
                    size=2_000_000_000,
                    metrics={"eval_loss": value},
                    best=step == 200,
                    on_disk=True,
                    resumable=step == 300,
                )
                for step, value in ((100, 1.5), (200, 1.25), (300, 1.3))
            ),
        ),
    )
    return replace(training, **changes)
