"""What one file says, before it is compared with any other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from importer.model.failures import Failure
from importer.model.files import File
from importer.model.series import EXACT, Metrics, Rounding, Series
from importer.model.unplaced import Unplaced


class Ending(Enum):
    FINISHED = auto()  # A closing summary, an early stop or exit code 0.
    OPEN = auto()  # The format would have marked a finish, and did not.
    UNTOLD = auto()  # The format has no way to mark one.


@dataclass(frozen=True, slots=True)
class Best:
    """The best checkpoint, as the training program judged it."""

    step: int | None = None
    value: float | None = None
    metric: str | None = None
    checkpoint: str | None = None


@dataclass(frozen=True, slots=True)
class Save:
    """A checkpoint that a source saw written."""

    step: int
    path: str | None = None
    time: int | None = None


@dataclass(slots=True)
class Setup:
    """How a launch was started. Paths are as the program wrote them, perhaps on another machine."""

    params: dict[str, str] = field(default_factory=dict)  # Per-launch settings too: assembly sets those apart.
    run_name: str | None = None
    output_dir: str | None = None
    planned_steps: int | None = None  # The last step of a complete training.
    planned_epochs: int | None = None
    job_id: str | None = None
    script: str | None = None
    git_commit: str | None = None


@dataclass(slots=True, eq=False)
class Trace:
    """What one source says about one launch, or, if it is cumulative, about all launches so far."""

    series: Metrics = field(default_factory=dict)
    rounding: Rounding = EXACT
    cumulative: bool = False
    counts_epochs: bool = False  # Its steps are epochs.
    steps_estimated: bool = False
    unplaced: Unplaced | None = None
    setup: Setup = field(default_factory=Setup)

    # The first and last step that it is seen to complete, by a point, a bar or a counter. None if there is none.
    first_step: int | None = None
    last_step: int | None = None
    began_training: bool = True  # False if it died before any sign of a training: a bar, a point, an argument block.

    resumed: bool | None = None  # None leaves it to the steps: a start after an earlier trace's start is a resume.
    resumed_from: int | None = None
    resumed_checkpoint: str | None = None

    ending: Ending = Ending.UNTOLD
    failure: Failure | None = None

    started: int | None = None
    ended: int | None = None
    elapsed: Series | None = None  # Seconds since the launch began, by step, where the points have no times.

    saves: tuple[Save, ...] = ()
    best: Best | None = None
    results: Mapping[str, float] = field(default_factory=dict)  # Of an evaluation after the last step.
    rank_memory: tuple[Mapping[str, float], ...] = ()  # One row per rank, each with a `rank` column.

    def __post_init__(self) -> None:
        if self.series:
            first = min(int(points.steps[0]) for points in self.series.values())
            last = max(int(points.steps[-1]) for points in self.series.values())
            self.first_step = first if self.first_step is None else min(first, self.first_step)
            self.last_step = last if self.last_step is None else max(last, self.last_step)


class Precedence(IntEnum):
    """Where two companions give one param, the higher wins, as in the live callback."""

    MODEL = auto()
    ADAPTER = auto()
    SCRIPT = auto()
    TRAINING_ARGUMENTS = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Companion:
    """A file that makes no training, but adds to the one beside it: settings, final results, a checkpoint marker."""

    setup: Setup = field(default_factory=Setup)
    precedence: Precedence = Precedence.SCRIPT
    results: Mapping[str, float] = field(default_factory=dict)  # Values at the last step.
    latest_checkpoint: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A file that a parser recognised. Its traces are in the order of the file."""

    file: File
    format: str
    traces: tuple[Trace, ...] = ()
    companion: Companion | None = None
    folder: str | None = None  # The training's output folder, where the format's layout tells it.
    stands_in: bool = False  # A summary or a console copy, which says nothing where its folder has the history.
    notes: tuple[str, ...] = ()  # For the user: a half-written end, what a pattern matched.
