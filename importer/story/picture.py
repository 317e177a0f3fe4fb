"""The picture of an interrupted training: its loss, the branches that were abandoned, and where things happened."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from importer.model import Launch, Outcome, Series, Training, loss_key
from importer.story import facts, wording
from importer.story.plot import BOTTOM, HEIGHT, LEFT, TOP, WIDTH, Plot, drawable, text

PICTURE = "history.svg"

_STYLE = """
text{font:12px system-ui,sans-serif;fill:#4b5563}.title{font-size:15px;font-weight:600;fill:#111827}
polyline,path{fill:none;stroke-linejoin:round;stroke-linecap:round}.grid{stroke:#eceef1}.axis{stroke:#9ca3af}
.surviving{stroke:#2272b4;stroke-width:1.8}.abandoned{stroke:#c3c8d0;stroke-width:6}
.kept,.lost{stroke:#2272b4;stroke-width:7;stroke-linecap:butt}.lost{stroke:#c3c8d0}
path.resume{stroke:#15803d;stroke-dasharray:4 4}text.resume{fill:#15803d}
path.failure{stroke:#c82d4c;stroke-width:2.2}.unfinished{stroke:#6b7280;stroke-width:2.2}
text.failure{fill:#c82d4c;stroke:#fff;stroke-width:3;paint-order:stroke}
.finished{stroke:#15803d;stroke-width:2.2}.checkpoint{fill:#6b7280}.best{fill:#e8a000}
"""
_CROSS, _TICK, _TRIANGLE, _LINE = "m-4-4l8 8m0-8l-8 8", "m-5 0l3 4l7-8", "m0-5l5 9h-10z", "m-8 0h16"
# The styles that the legend names, and their shapes there.
_LEGEND = {
    "surviving": _LINE,
    "abandoned": _LINE,
    "resume": "m0-7v14",
    "failure": _CROSS,
    "unfinished": _CROSS,
    "finished": _TICK,
    "checkpoint": _TRIANGLE,
    "best": _TRIANGLE,
}
_LETTER_WIDTH = 7
_FIRST_LANE, _LANE = HEIGHT + 12, 22


def pictured_key(training: Training) -> str | None:
    """None for a training that ran unbroken, or has no loss to draw."""
    interrupted = training.resumes or training.failure or training.rolled_back
    key = loss_key(training.series) if interrupted else None
    return key if key and len(drawable(training.series[key])) > 1 else None


def picture(training: Training) -> str | None:
    """An SVG, if the training has one."""
    if (key := pictured_key(training)) is None:
        return None
    surviving = drawable(training.series[key])
    branches = [branch for launch in training.launches if (branch := _branch(launch, key, surviving))]
    resumes = sorted({resume.step for resume in training.resumes if resume.step is not None})
    ends = [(launch, launch.last_step) for launch in training.launches if launch.last_step is not None]
    stops = [(launch, step) for launch, step in ends if launch.failure or facts.steps_lost(launch)]
    lanes = facts.launch_groups(training)
    marked = [*resumes, *(step for _, step in ends), *(checkpoint.step for checkpoint in training.checkpoints)]
    plot = Plot.around([surviving, *branches], marked)
    marks = "".join(
        [
            *_resume_marks(plot, resumes),
            *(plot.curve(branch, "abandoned") for branch in branches),
            plot.curve(surviving, "surviving"),
            *_checkpoint_marks(plot, training),
            *_stop_marks(plot, stops, key, surviving),
            text(4, _FIRST_LANE + 4, "launch"),
            *(mark for row, group in enumerate(lanes) for mark in _lane(plot, group, _FIRST_LANE + row * _LANE)),
        ]
    )
    height = HEIGHT + 8 + len(lanes) * _LANE
    title = f"{wording.line(key, 20)}{' (log scale)' * plot.logarithmic} of {wording.line(training.name, 48)}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">'
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>'
        f"{text(4, 24, escape(title), style='title')}{''.join(_legend(marks))}{plot.axes()}{marks}</svg>\n"
    )


def _branch(launch: Launch, key: str, surviving: Series) -> Series | None:
    """A launch's abandoned points, from the surviving point at which they branch off."""
    if launch.abandoned_after is None or key not in launch.series:
        return None
    lost = drawable(launch.series[key]).after(launch.abandoned_after)
    root = surviving.until(launch.abandoned_after)[-1:]
    return Series.of([*root.steps, *lost.steps], [*root.values, *lost.values]) if lost else None


def _resume_marks(plot: Plot, steps: Iterable[int]) -> Iterator[str]:
    free_from = 0.0
    for step in steps:
        x, label = plot.x(step), f"from {step:,}"
        yield _shape("resume", x, TOP - 4, f"V{BOTTOM}")
        if x - len(label) * _LETTER_WIDTH / 2 > free_from:
            yield text(x, TOP - 10, label, "middle", "resume")
            free_from = x + len(label) * _LETTER_WIDTH / 2


def _checkpoint_marks(plot: Plot, training: Training) -> Iterator[str]:
    """One for those that lie too close to tell apart. The best comes last, to lie on top."""
    places = [plot.x(checkpoint.step) for checkpoint in training.checkpoints if not checkpoint.best]
    for x in {x // 8: x for x in places}.values():
        yield _shape("checkpoint", x, BOTTOM + 8, _TRIANGLE)
    for checkpoint in training.checkpoints:
        if checkpoint.best:
            yield _shape("best", plot.x(checkpoint.step), BOTTOM + 8, _TRIANGLE)


def _stop_marks(plot: Plot, stops: Iterable[tuple[Launch, int]], key: str, surviving: Series) -> Iterator[str]:
    for launch, step in stops:
        own = drawable(launch.series[key]) if key in launch.series else None
        before = (own if own and launch.has_abandoned_points else surviving).until(step) or surviving[:1]
        yield _cross(launch, plot.x(step), min(max(plot.y(before.values[-1]), TOP), BOTTOM))


def _lane(plot: Plot, group: Sequence[Launch], y: float) -> Iterator[str]:
    """A launch as a bar along the steps that it ran, with the way that it ended."""
    launch = group[-1]
    yield text(LEFT - 8, y + 4, facts.numbers(group), "end")
    if launch.last_step is None:
        end = LEFT + 4.0
    else:
        first = facts.first_step(launch) if launch.resumed_from is None else launch.resumed_from
        start, end = LEFT if first is None else max(LEFT, plot.x(first)), plot.x(launch.last_step)
        cut = max(start, plot.x(launch.last_step - facts.steps_lost(launch)))
        yield _shape("kept", start, y, f"H{cut}") + _shape("lost", cut, y, f"H{end}")
    yield from _lane_end(launch, end, y)


def _lane_end(launch: Launch, x: float, y: float) -> Iterator[str]:
    if launch.failure or launch.outcome is Outcome.UNFINISHED:
        yield _cross(launch, x, y)
    elif launch.outcome is Outcome.FINISHED:
        yield _shape("finished", x + 12, y, _TICK)
    if launch.failure:
        label = wording.CAUSES[launch.failure.cause] + (", before its first step" if launch.last_step is None else "")
        fits_beside = x + 10 + len(label) * _LETTER_WIDTH < WIDTH
        x, y, anchor = (x + 10, y + 4, "start") if fits_beside else (x - 8, y - 7, "end")
        yield text(x, y, label, anchor, "failure")


def _cross(launch: Launch, x: float, y: float) -> str:
    return _shape("failure" if launch.failure else "unfinished", x, y, _CROSS)


def _legend(marks: str) -> Iterator[str]:
    x = 16.0
    for style, shape in _LEGEND.items():
        if f'class="{style}"' in marks:
            yield _shape(style, x, 44, shape) + text(x + 14, 48, style)
            x += 31 + len(style) * _LETTER_WIDTH


def _shape(style: str, x: float, y: float, shape: str) -> str:
    return f'<path class="{style}" d="M{x} {y}{shape}"/>'
