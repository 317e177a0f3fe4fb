"""What `sync` adds to an import: it skips what has not changed, and says each thing once."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from importer.archive import Listing
from importer.assembly import Group
from importer.errors import UsageError
from importer.model import Fate, File, Omission
from importer.pipeline import memory, reading
from importer.pipeline.jobs import Job
from importer.pipeline.lock import Holder, lock
from importer.pipeline.memory import Memory
from importer.pipeline.results import Action, Report, RunReport
from importer.pipeline.transfer import Transfer
from importer.redaction import redact
from importer.uploader.mapping import spelling
from importer.uploader.stores import Store

_SUSPICIOUS_LOCK_SECONDS = 3600


def run(job: Job) -> Report:
    if job.dry_run:
        return _sync(job)
    with lock(job.destination.folder, job.paths, waiting=None) as rival:
        return replace(_blank(job), overlapped=True, warnings=_stuck(rival)) if rival else _sync(job)


def _sync(job: Job) -> Report:
    listing = job.survey()
    path = job.destination.folder / f"sync-{spelling.digest(repr(sorted(listing.roots)))}.json"
    settings = spelling.digest(
        repr((job.reading, job.config.scope, job.stale_after, job.attach_logs, job.destination.routed))
    )
    with job.open_store() as store:
        before = Memory.recall(path, settings, store)
        if job.refresh:
            before = Memory(settings, reported=before.reported)
        if before.listing == listing.digest:
            experiments = {name: stamp.split()[0] for name, stamp in before.experiments.items() if stamp}
            return replace(_blank(job), experiments=experiments, cached=before.trainings)
        report, after = _pass(job, listing, store, before)
    return report if job.dry_run else replace(report, warnings=tuple(map(redact, after.save(path))))


def _pass(job: Job, listing: Listing, store: Store, before: Memory) -> tuple[Report, Memory]:
    transfer = job.transfer(listing, store)
    after = Memory(before.settings)
    with reading.read(listing, job.config, job.progress) as read:
        changed = _set_aside_unchanged(read.groups, transfer, before, after)
        runs, waiting = _send(job, read, changed, transfer, after)
        omissions = list(read.omissions)
        waiting |= not read.lasting
        after.trainings, cached = len(read.groups), len(read.groups) - len(changed)

    uploads = list(transfer.uploads.values())
    for upload in uploads:
        waiting |= upload.close_orphans()
    waiting |= not job.dry_run and any(upload.has_new_twins() for upload in uploads)
    lost = list(_lost_roots(listing, transfer))
    lost_paths = {each.path for each in lost}
    news = [each for each in _news(job, listing, omissions, before, after) if each.path not in lost_paths]
    after.experiments = {upload.name: memory.stamp(upload.experiment) for upload in uploads}
    after.listing = "" if waiting or lost else listing.digest
    return replace(job.report(transfer, runs, lost + news), cached=cached), after


def _set_aside_unchanged(groups: Sequence[Group], transfer: Transfer, before: Memory, after: Memory) -> list[Group]:
    """Give the groups that have to be read. Trainings that share all of their files are kept or read together."""
    by_key: defaultdict[str, list[Group]] = defaultdict(list)
    for group in groups:
        by_key[_key(group)].append(group)
    changed = []
    for key, alike in by_key.items():
        runs = before.settled.get(key, [])
        settled = (transfer.upload(name).is_settled(run_id, was_skipped) for name, run_id, was_skipped in runs)
        if len(runs) == len(alike) and all(settled):
            after.settled[key] = runs
            for name, run_id, _ in runs:
                transfer.upload(name).keep(run_id)
        else:
            changed += alike
    return changed


def _send(
    job: Job, read: reading.Reading, groups: Sequence[Group], transfer: Transfer, after: Memory
) -> tuple[list[RunReport], bool]:
    """Also tells whether the next sync has work even if no file changes."""
    runs, waiting = [], False
    for group, report, verdict in transfer.send(read, groups, job.progress):
        runs.append(report)
        if verdict.live or verdict.action is Action.FAILED:
            waiting = True
        elif not verdict.is_copy:  # A copy takes the run over once the original is gone.
            skipped = verdict.action is Action.SKIPPED
            after.settled.setdefault(_key(group), []).append((report.experiment, verdict.run_id or "", skipped))
    return runs, waiting


def _news(job: Job, listing: Listing, omissions: Sequence[Omission], before: Memory, after: Memory) -> list[Omission]:
    """The omissions that the user has not been told of. A file that we caught being written is no failure."""
    files = {file.path: file for file in listing.files}
    by_key = {memory.omission_key(each, files.get(each.path)): each for each in omissions}
    after.reported, known = list(by_key), set(before.reported)
    return [
        each
        for key, each in by_key.items()
        if key not in known and not (each.fate is Fate.FAILED and _has_changed(job, files.get(each.path)))
    ]


def _has_changed(job: Job, file: File | None) -> bool:
    try:
        return file is not None and file not in reading.survey([file.path], job.config).files
    except UsageError:  # It is gone, as when a checkpoint is rotated.
        return True


def _lost_roots(listing: Listing, transfer: Transfer) -> Iterator[Omission]:
    for root in listing.empty_roots:
        inside = spelling.place(root).rstrip("/") + "/"
        entries = (entry for upload in transfer.uploads.values() for entry in upload.ledger.trainings.values())
        places = (each.place for entry in entries if not entry.run.deleted for each in entry.fingerprints)
        if any(f"{place}/".startswith(inside) for place in places):
            yield Omission(root, Fate.FAILED, "held trainings and is now empty; check that its disk is mounted")


def _key(group: Group) -> str:
    return memory.files_key(group.files, group.folders)


def _blank(job: Job) -> Report:
    return Report(verb=job.verb.value, tracking_uri=job.destination.shown, dry_run=job.dry_run)


def _stuck(holder: Holder) -> tuple[str, ...]:
    seconds = time.time() - holder.since
    if seconds <= _SUSPICIOUS_LOCK_SECONDS:
        return ()
    held = f"another importer (process {holder.process}) has held the lock for {seconds / 3600:.1f} hours"
    return (f"{held}, so this sync did nothing; stop that process if it hangs",)
