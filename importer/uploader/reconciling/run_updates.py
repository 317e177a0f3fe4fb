"""The wanted run and the stored run -> the writes that make them equal. Nothing here touches a store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from importer import story
from importer.model import Metrics, Outcome
from importer.uploader.mapping import bookkeeping, content, spelling, tags
from importer.uploader.mapping.bookkeeping import Mark, Record
from importer.uploader.mapping.tags import Facts, Role
from importer.uploader.mapping.wanted import LONGEST_NAME, WantedRun
from importer.uploader.matching.comparison import Comparison, Kind
from importer.uploader.matching.ledger import Entry
from importer.uploader.reconciling import user_edits
from importer.uploader.stores import RunUpdate
from importer.version import VERSION

RUNNING = tags.STATUSES[Outcome.RUNNING]
# These say how to read the stored points, so they must be there before the points are.
_OPENING = (bookkeeping.FINGERPRINTS, bookkeeping.ROUNDING, tags.TIME_SOURCE, tags.STEP_SOURCE)
_BOOKKEEPING = (
    *_OPENING[:2],
    bookkeeping.RECORD,
    bookkeeping.COMPLETE,
    bookkeeping.FIRST_POINT,
    bookkeeping.UNDONE,
    tags.VERSION,
)


def reconcile(
    wanted: WantedRun, entry: Entry, comparison: Comparison, record: Record, predecessors: Sequence[Entry] = ()
) -> RunUpdate | None:
    """The writes for a run that does not contradict the wanted one, or None if it is up to date.

    `record` says what the wanted run was read from. Users' edits of the predecessors move to this run.
    """
    run, before = entry.run, entry.record
    series = comparison.new_points
    if wanted.held_after is not None:
        series = content.until(series, wanted.held_after)
    params = {key: value for key, value in comparison.new_params.items() if key not in wanted.held_params}
    changed = _changes(
        _facts(wanted, entry, comparison) | user_edits.respecting(wanted.editable, entry, predecessors), entry
    )
    mark = _mark(wanted, comparison, series)
    moved_on = bool(series or params or changed or run.status != wanted.status or entry.mark is None)
    # Tables hold file times, which a copy changes. That alone is no reason to write.
    bundles = {
        name: bundle
        for name, bundle in wanted.artifacts.items()
        if before.artifacts.get(name) != bundle.digest
        and (moved_on or name not in before.artifacts or not _same_source(before, record))
    }
    if not (moved_on or bundles or not _same_source(before, record)):
        return None
    digests = {**before.artifacts, **{name: bundle.digest for name, bundle in bundles.items()}}
    record = replace(record, written=user_edits.signatures(wanted.editable), artifacts=digests)
    changed |= _changes({bookkeeping.RECORD: bookkeeping.encode(record), tags.VERSION: VERSION}, entry)
    opening = {key: changed.pop(key) for key in _OPENING if changed.get(key)}
    if entry.mark is not None:
        opening[bookkeeping.COMPLETE] = bookkeeping.INCOMPLETE
    ended = wanted.ended if wanted.status != RUNNING else run.ended and 0  # MLflow cannot unset it, but hides a 0.
    restamp = run.status != wanted.status or ((series or entry.mark is None) and (run.ended or 0) != (ended or 0))
    return RunUpdate(
        run,
        opening_tags=_set(opening),
        params=params,
        series=series,
        artifacts={path: data for bundle in bundles.values() for path, data in bundle.files().items()},
        removed_tags=_removed(changed),
        tags=_set(changed),
        status=wanted.status if restamp else None,
        ended=ended if restamp else None,
        closing_tags={bookkeeping.COMPLETE: bookkeeping.encode(mark)},
    )


def retag(entry: Entry, facts: Facts) -> RunUpdate | None:
    changed = _changes(facts, entry)
    return RunUpdate(entry.run, removed_tags=_removed(changed), tags=_set(changed)) if changed else None


def close(entry: Entry, outcome: Outcome, ended: int) -> RunUpdate:
    """End a run that is RUNNING, and that no files will bring up to date."""
    changed: dict[str, str] = {tags.OUTCOME: outcome.value}
    written = dict(entry.record.written)
    if tags.NOTE not in user_edits.edits_of(entry) and (note := entry.run.tags.get(tags.NOTE)):
        changed[tags.NOTE] = story.as_stopped(note)
        written |= user_edits.signatures({tags.NOTE: changed[tags.NOTE]})
    changed[bookkeeping.RECORD] = bookkeeping.encode(replace(entry.record, live=False, written=written))
    return RunUpdate(entry.run, tags=changed, status=tags.STATUSES[outcome], ended=max(ended, entry.run.started))


def retire(entry: Entry, successor: Entry) -> RunUpdate:
    """Nest a run under the one that takes its place. The role comes last: until then, it is a twin to be retired."""
    run, edited = entry.run, user_edits.edits_of(entry)
    link = story.run_link(run.experiment_id, successor.run.id)
    suffix = " (superseded)"
    labels = {
        tags.NAME: run.name.removesuffix(suffix)[: LONGEST_NAME - len(suffix)] + suffix,
        tags.NOTE: f"**Superseded** by [this run]({link}), which holds what the training's files now say.",
    }
    labels = {key: spelling.text(value) for key, value in labels.items() if key not in edited}
    record = replace(entry.record, written={**entry.record.written, **user_edits.signatures(labels)})
    running = run.status == RUNNING
    ending = {tags.OUTCOME: Outcome.UNFINISHED.value} if running else {}
    return RunUpdate(
        run,
        tags=labels | ending | {bookkeeping.RECORD: bookkeeping.encode(record)},
        status=tags.STATUSES[Outcome.UNFINISHED] if running else None,
        ended=run.started if running else None,
        closing_tags={
            tags.ROLE: Role.SUPERSEDED.value,
            tags.PARENT: successor.run.id,
            tags.SUPERSEDED_BY: successor.run.id,
        },
    )


def changes(update: RunUpdate, unsaid: Sequence[str]) -> Iterator[str]:
    """A line for each write that a user would notice, but for the tags in `unsaid`."""
    stored = update.run.tags
    if stored.get(bookkeeping.COMPLETE, bookkeeping.INCOMPLETE) == bookkeeping.INCOMPLETE:
        yield "its last write was cut short"
    for key, points in update.series.items():
        first, last = points.steps[0], points.steps[-1]
        where = f"step {first}" if first == last else f"{len(points):,} steps from {first} to {last}"
        yield f"{key} lacks {where}"
    yield from (f"param {key} is missing" for key in update.params)
    if update.status and update.status != update.run.status:
        yield f"status is {update.run.status} on the server and {update.status} by the files"
    for key, value in {**update.opening_tags, **update.tags, **dict.fromkeys(update.removed_tags)}.items():
        if key == tags.NOTE:
            yield "the description is out of date"
        elif key not in (*_BOOKKEEPING, *unsaid):
            yield f"tag {key} is {_shown(stored.get(key))} on the server and {_shown(value)} by the files"
    yield from (f"artifact {path} is missing or out of date" for path in update.artifacts)


def _facts(wanted: WantedRun, entry: Entry, comparison: Comparison) -> Facts:
    rounding = wanted.content.rounding | bookkeeping.rounding_of(entry.run.tags)
    facts = wanted.facts | {bookkeeping.ROUNDING: bookkeeping.encode_rounding(rounding), bookkeeping.UNDONE: None}
    if comparison.last_step is not None and entry.run.tags.get(tags.TIME_SOURCE) == tags.ESTIMATED:
        facts[tags.TIME_SOURCE] = tags.ESTIMATED  # Stored points keep their times.
    return facts


def _mark(wanted: WantedRun, comparison: Comparison, series: Metrics) -> Mark:
    last = max((step for step in (comparison.last_step, content.last_step(series)) if step is not None), default=None)
    whole = last is not None and content.count(content.until(comparison.new_points, last)) == content.count(series)
    doubtful = any(difference.kind is Kind.LATEST_VALUE for difference in comparison.differences)
    held = wanted.held_params & comparison.new_params.keys()
    stored = {} if last is None else content.until(wanted.content.series, last)
    curve = content.curve_key(stored)
    return Mark(
        params=content.params_digest({key: value for key, value in wanted.content.params.items() if key not in held}),
        points=content.points_digest(wanted.content, last) if last is not None and whole and not doubtful else "",
        until=last,
        curve=curve or "",
        sample=bookkeeping.encode_sample(stored[curve]) if curve else "",
    )


def _same_source(before: Record, now: Record) -> bool:
    digests = [record.extent and record.extent.digest for record in (before, now)]
    return (before.reading, before.live, digests[0]) == (now.reading, now.live, digests[1])


def _changes(facts: Facts, entry: Entry) -> Facts:
    stored = user_edits.current(entry)
    return {key: value for key, value in facts.items() if stored.get(key) != value}


def _set(facts: Mapping[str, str | None]) -> dict[str, str]:
    return {key: value for key, value in facts.items() if value is not None}


def _removed(facts: Facts) -> list[str]:
    return [key for key, value in facts.items() if value is None]


def _shown(value: str | None) -> str:
    return "absent" if value is None else repr(value[:200])
