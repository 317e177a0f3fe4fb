"""Whether a training's files show more than when its run was last written, or less.

A purged log, a truncated one and a narrower PATH all show less. Such a view must not correct the run: the log of a
first launch, read alone, gives the very points that a later launch abandoned.
"""

from collections.abc import Collection
from posixpath import basename

from importer.model import Fingerprint, Outcome, Training
from importer.uploader.mapping import spelling
from importer.uploader.mapping.bookkeeping import Extent

_MOST_SOURCES = 200


def measure(training: Training) -> Extent:
    files = [member.file for member in training.members]
    places = {fingerprint.place for fingerprint in training.fingerprints}
    names = sorted((basename(file.path), file.size) for file in files)
    saved = [(checkpoint.step, checkpoint.size) for checkpoint in training.checkpoints if checkpoint.on_disk]
    steps = [training.last_step, *(launch.last_step for launch in training.launches)]
    return Extent(
        digest=spelling.digest(repr((names, saved))),
        sources=" ".join(_sources(training.fingerprints)),
        files=len(files),
        log_bytes=sum(file.size for file in files if file.path in places),
        params=len(training.params),
        launches=len(training.launches),
        last_step=-1 if training.last_step is None else training.last_step,
        furthest_step=max((step for step in steps if step is not None), default=-1),
        finished=training.outcome is Outcome.FINISHED,
        modified=training.modified,
    )


def has_lost(before: Extent, now: Extent, seen_whole: bool) -> bool:
    """`seen_whole` says that the paths in hand cover all that the run was read from."""
    if now.sources and not before.sources:  # Its first points.
        return False
    return now.digest != before.digest and (
        not set(before.sources.split()) <= set(now.sources.split())
        or now.log_bytes < before.log_bytes
        # In full view, a file that took no params with it is only a rotated checkpoint.
        or (now.files < before.files and (now.params < before.params or not seen_whole))
        or (now.last_step < before.last_step and now.modified <= before.modified)
    )


def has_gained(before: Extent, now: Extent) -> bool:
    went_on = now.last_step > before.last_step or now.finished > before.finished
    return (
        not set(now.sources.split()) <= set(before.sources.split())
        or now.log_bytes > before.log_bytes
        or now.furthest_step > before.furthest_step
        or (went_on and now.modified > before.modified)
    )


def _sources(fingerprints: Collection[Fingerprint]) -> list[str]:
    return sorted({fingerprint.digest[:6] for fingerprint in fingerprints if fingerprint.digest})[:_MOST_SOURCES]
