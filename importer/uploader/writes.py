"""A plan whose runs all exist -> its writes, and what to tell the user about them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from importer import story
from importer.model import Outcome
from importer.uploader import content, logs, reconcile, records, tags, wanted
from importer.uploader.ledger import Entry
from importer.uploader.plans import Action, Plan, Slot, Verdict
from importer.uploader.policy import Policy
from importer.uploader.records import Record
from importer.uploader.standing import Standing
from importer.uploader.stores import RunUpdate
from importer.uploader.wanted import WantedRun

_LOGS = "logs"
_OF_THE_PRESENT = ("checkpoints.json", _LOGS)  # The other artifacts tell of launches, whose logs may be gone.


@dataclass
class Writes:
    verdict: Verdict
    updates: list[RunUpdate] = field(default_factory=list)
    retirements: list[RunUpdate] = field(default_factory=list)  # Only once the updates have succeeded.


def writes_for(plan: Plan, policy: Policy, scratch: Path) -> Writes:
    main = plan.main.entry
    assert main is not None
    updates = {slot: _update(plan, slot, main, policy, scratch) for slot in plan.slots}
    changes = tuple(line for slot in reversed(plan.slots) for line in _changes(slot, updates[slot]))
    if not plan.writes:
        return _leave_alone(plan, main, updates[plan.main], changes)

    retirements = [reconcile.retire(old, slot.entry) for slot in plan.slots if slot.entry for old in slot.predecessors]
    spare = list(_spare_launches(plan, main))
    changes += tuple(f"nested run {update.run.id} has no launch in the files" for update in spare)
    made = [update for update in updates.values() if update]
    if plan.main.is_new:
        action = Action.SUPERSEDED if plan.main.predecessors else Action.CREATED
    else:
        action = Action.UPDATED if made or retirements or spare else Action.UNCHANGED
    points = sum(content.count(update.series) for update in made)
    verdict = Verdict(action, next(iter(plan.main.contradictions), ""), main.run.id, points, changes, plan.live)
    return Writes(verdict, made, spare + retirements)


def _update(plan: Plan, slot: Slot, main: Entry, policy: Policy, scratch: Path) -> RunUpdate | None:
    if slot.entry is None or (plan.standing is Standing.LESSER and slot.launch):
        return None
    if slot.launch:
        run, record = wanted.for_launch(plan.subject, slot.launch, main.run.id), Record()
    else:
        run = _wanted_training(plan, main, policy, scratch)
        record = Record(policy.reading, plan.subject.extent, plan.live, plan.standing is Standing.BEREFT)
    if plan.standing is Standing.BEREFT:
        run = _remembering(run, slot.predecessors[0] if slot.is_new and slot.predecessors else slot.entry, slot.entry)
    return reconcile.reconcile(run, slot.entry, slot.comparison, record, slot.predecessors)


def _wanted_training(plan: Plan, main: Entry, policy: Policy, scratch: Path) -> WantedRun:
    links = {
        slot.launch.number: story.run_link(main.run.experiment_id, slot.entry.run.id)
        for slot in plan.launches
        if slot.launch and slot.entry
    }
    run = wanted.for_training(plan.subject, links, plan.live)
    artifacts = dict(run.artifacts)
    attach = policy.attach_logs and run.status != reconcile.RUNNING  # A live log would be sent whole at every sync.
    if attach and (bundle := logs.attachment(plan.subject.training, scratch)):
        artifacts[_LOGS] = bundle
    return replace(run, facts=run.facts | {records.FINGERPRINTS: plan.fingerprints}, artifacts=artifacts)


def _remembering(run: WantedRun, knower: Entry, entry: Entry) -> WantedRun:
    """The wanted run, with all that the stored one has from sources that are gone."""
    stored = entry.record.artifacts
    kept = {key: value for key, value in entry.run.tags.items() if key in entry.record.written}
    return replace(
        run,
        facts=tags.remembering(run.facts, knower.run.tags),
        editable={**kept, **run.editable, **{key: kept[key] for key in (tags.NAME, tags.TABLES) if key in kept}},
        artifacts={name: each for name, each in run.artifacts.items() if name in _OF_THE_PRESENT or name not in stored},
    )


def _spare_launches(plan: Plan, main: Entry) -> Iterator[RunUpdate]:
    for entry in plan.spare_launches:
        if entry.run.deleted:
            continue
        if plan.standing is Standing.FULL:
            yield reconcile.retire(entry, main)
        elif entry.run.status == reconcile.RUNNING and plan.subject.training.outcome is not Outcome.RUNNING:
            closing = reconcile.close(entry, Outcome.UNFINISHED, plan.subject.training.ended)
            yield replace(closing, closing_tags={tags.PARENT: main.run.id})
        elif update := reconcile.retag(entry, {tags.PARENT: main.run.id}):
            yield update


def _leave_alone(plan: Plan, main: Entry, refused: RunUpdate | None, changes: tuple[str, ...]) -> Writes:
    """Follow a move, attach logs that are asked for, and end what has gone quiet. Nothing else."""
    training, frozen = plan.subject.training, plan.standing is Standing.FROZEN
    facts: tags.Facts = {records.FINGERPRINTS: plan.fingerprints}
    if not plan.subject.fingerprints & main.fingerprints:
        facts[tags.SOURCE] = tags.of_training(training, {})[tags.SOURCE]
    updates = [update] if (update := reconcile.retag(main, facts)) else []
    if frozen and refused and (attached := {k: v for k, v in refused.artifacts.items() if k.startswith(f"{_LOGS}/")}):
        digests = {**main.record.artifacts, _LOGS: records.record_of(refused.tags).artifacts[_LOGS]}
        record = records.encode(replace(main.record, artifacts=digests))
        updates.append(RunUpdate(main.run, artifacts=attached, tags={records.RECORD: record}))
    if training.outcome is not Outcome.RUNNING:
        nested = [*(slot.entry for slot in plan.launches if slot.entry), *plan.spare_launches]
        outcomes = dict.fromkeys(nested, Outcome.UNFINISHED) | {main: training.outcome}
        updates += [
            reconcile.close(entry, outcome, training.ended)
            for entry, outcome in outcomes.items()
            if entry.run.status == reconcile.RUNNING and not entry.run.deleted
        ]
    if frozen and changes:
        action, reason = Action.OUTDATED, "this version or config reads it otherwise; --refresh applies that"
    else:
        action = Action.UPDATED if updates else Action.UNCHANGED
        reason = "" if frozen else "its run holds more than these files do"
        # Where launches were abandoned, a part of the files may rightly differ from the whole.
        changes = () if frozen or plan.spare_launches or plan.launches else tuple(plan.main.contradictions)
    return Writes(Verdict(action, reason, main.run.id, 0, changes, plan.live), updates)


def _changes(slot: Slot, update: RunUpdate | None) -> Iterator[str]:
    lines = list(slot.contradictions)
    if slot.is_new and not slot.predecessors:
        points, params = content.count(slot.comparison.new_points), len(slot.comparison.new_params)
        lines.append(f"it has no run yet; {points:,} points and {params:,} params are to be written")
    elif not slot.is_new:
        lines += (f"run {twin.run.id} is a twin of its run" for twin in slot.predecessors)
        lines += reconcile.changes(update) if update else ()
    return (f"launch {slot.launch.number}: {line}" if slot.launch else line for line in lines)
