"""Event files in sibling folders such as `train` and `val`, which use the same tags so as to share a chart."""

from collections import defaultdict
from dataclasses import replace

from importer.assembly import paths
from importer.assembly.outlines import outline_of
from importer.model import Source

_TRAINING = "train"
_EVALUATIONS = {"val", "valid", "validation", "test", "eval"}


def join_splits(sources: list[Source]) -> list[Source]:
    """The sources, with each such set moved up to its common folder, and each evaluation's keys under its name."""
    trainings: defaultdict[str, list[Source]] = defaultdict(list)
    for source in sources:
        if _split_of(source) == _TRAINING:
            trainings[paths.parent(source.folder or "")].append(source)
    joined: dict[Source, Source] = {}
    for source in sources:
        parent, split = paths.parent(source.folder or ""), _split_of(source)
        # A folder called `test` is as often a trial run, but that is not written while `train` is.
        if split in _EVALUATIONS and any(_overlap(source, other) for other in trainings.get(parent, ())):
            joined |= {other: replace(other, folder=parent) for other in trainings[parent]}
            joined[source] = replace(_with_prefix(source, split), folder=parent)
    return [joined.get(source, source) for source in sources]


def _split_of(source: Source) -> str:
    return paths.name(source.folder or "").lower() if source.format == "tensorboard" and source.traces else ""


def _overlap(ours: Source, theirs: Source) -> bool:
    starts = [outline_of(source.traces[0]).started or 0 for source in (ours, theirs)]
    return max(starts) <= min(outline_of(source.traces[-1]).ended or 0 for source in (ours, theirs))


def _with_prefix(source: Source, split: str) -> Source:
    traces = (
        replace(trace, series={f"{split}/{key}": points for key, points in trace.series.items()})
        for trace in source.traces
    )
    return replace(source, traces=tuple(traces))
