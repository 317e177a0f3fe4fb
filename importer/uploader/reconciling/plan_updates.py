"""A plan whose runs all exist -> its writes, and what to tell the user about them."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from importer import story
from importer.model import Outcome
from importer.story import wording
from importer.uploader.mapping import bookkeeping, content, logs, tags, wanted
from importer.uploader.mapping.bookkeeping import Record
from importer.uploader.mapping.wanted import WantedRun
from importer.uploader.matching.ledger import Entry
from importer.uploader.policy import Policy
from importer.uploader.reconciling import run_updates
from importer.uploader.reconciling.coverage import Coverage
from importer.uploader.reconciling.plans import Action, Plan, Slot, Verdict
from importer.uploader.stores import RunUpdate

_LOGS = "logs"
_OF_THE_PRESENT = ("checkpoints.json", _LOGS)  # The other artifacts tell of launches, whose logs may be gone.


@dataclass
class PlanUpdates:
    verdict: Verdict
    updates: list[RunUpdate] = field(default_factory=list)
    retirements: list[RunUpdate] = field(default_factory=list)  # Only once the updates have succeeded.


def updates_for(plan: Plan, policy: Policy, scratch: ExitStack) -> PlanUpdates:
    """`scratch` keeps the temporary files that the updates upload."""
    main = plan.main.entry
    assert main is not None
    updates = {slot: _update(plan, slot, main, policy, scratch) for slot in plan.slots}
    changes = tuple(line for slot in (plan.main, *plan.launches) for line in _changes(plan, slot, updates[slot]))
    if not plan.writes:
        return _leave_alone(plan, main, updates[plan.main], changes)

    retirements = [
        run_updates.retire(old, slot.entry) for slot in plan.slots if slot.entry for old in slot.predecessors
    ]
    spare = list(_spare_launches(plan, main))
    changes += tuple(f"nested run {update.run.id} has no launch in the files" for update in spare)
    made = [update for update in updates.values() if update]
    if plan.main.is_new:
        action = Action.SUPERSEDED if plan.main.predecessors else Action.CREATED
    else:
        action = Action.UPDATED if made or retirements or spare else Action.UNCHANGED
    points = sum(content.count(update.series) for update in made)
    verdict = Verdict(action, next(iter(plan.main.contradictions), ""), main.run.id, points, changes, plan.live)
    return PlanUpdates(verdict, made, spare + retirements)


def _update(plan: Plan, slot: Slot, main: Entry, policy: Policy, scratch: ExitStack) -> RunUpdate | None:
    if slot.entry is None or (plan.coverage is Coverage.SHRUNK and slot.launch):
        return None
    if slot.launch:
        run, record = wanted.for_launch(plan.mapped, slot.launch, main.run.id), Record()
    else:
        run = _wanted_training(plan, main, policy, scratch)
        record = Record(policy.reading, plan.mapped.extent, plan.live, plan.fullest)
    if plan.coverage is Coverage.PARTIAL:
        run = _remembering(run, slot.predecessors[0] if slot.is_new and slot.predecessors else slot.entry, slot.entry)
    return run_updates.reconcile(run, slot.entry, slot.comparison, record, slot.predecessors)


def _wanted_training(plan: Plan, main: Entry, policy: Policy, scratch: ExitStack) -> WantedRun:
    links = {
        slot.launch.number: story.run_link(main.run.experiment_id, slot.entry.run.id)
        for slot in plan.launches
        if slot.launch and slot.entry
    }
    run = wanted.for_training(plan.mapped, main.run.id, links, plan.live, superseded=tags.SUPERSEDES in main.run.tags)
    artifacts = dict(run.artifacts)
    attach = policy.attach_logs and run.status != run_updates.RUNNING  # A live log would be sent whole at every sync.
    if attach and (bundle := logs.attachment(plan.mapped.training, scratch)):
        artifacts[_LOGS] = bundle
    return replace(run, facts=run.facts | {bookkeeping.FINGERPRINTS: plan.fingerprints}, artifacts=artifacts)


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
        if plan.coverage is Coverage.FULL:
            yield run_updates.retire(entry, main)
        elif entry.run.status == run_updates.RUNNING and plan.mapped.training.outcome is not Outcome.RUNNING:
            closing = run_updates.close(entry, Outcome.UNFINISHED, plan.mapped.training.ended)
            yield replace(closing, closing_tags={tags.PARENT: main.run.id})
        elif update := run_updates.retag(entry, {tags.PARENT: main.run.id}):
            yield update


def _leave_alone(plan: Plan, main: Entry, refused: RunUpdate | None, changes: tuple[str, ...]) -> PlanUpdates:
    """Follow a move, attach logs that are asked for, and end what has gone quiet. Nothing else."""
    training, reread = plan.mapped.training, plan.coverage is Coverage.REREAD
    facts: tags.Facts = {bookkeeping.FINGERPRINTS: plan.fingerprints}
    if not plan.mapped.fingerprints & main.fingerprints:
        facts[tags.SOURCE] = tags.of_training(training, {})[tags.SOURCE]
    updates = [update] if (update := run_updates.retag(main, facts)) else []
    if reread and refused and (attached := {k: v for k, v in refused.artifacts.items() if k.startswith(f"{_LOGS}/")}):
        digests = {**main.record.artifacts, _LOGS: bookkeeping.record_of(refused.tags).artifacts[_LOGS]}
        record = bookkeeping.encode(replace(main.record, artifacts=digests))
        updates.append(RunUpdate(main.run, artifacts=attached, tags={bookkeeping.RECORD: record}))
    if training.outcome is not Outcome.RUNNING:
        nested = [*(slot.entry for slot in plan.launches if slot.entry), *plan.spare_launches]
        outcomes = dict.fromkeys(nested, Outcome.UNFINISHED) | {main: training.outcome}
        updates += [
            run_updates.close(entry, outcome, training.ended)
            for entry, outcome in outcomes.items()
            if entry.run.status == run_updates.RUNNING and not entry.run.deleted
        ]
    if reread and changes:
        action, reason = Action.OUTDATED, "this version or config reads it otherwise; --refresh applies that"
    else:
        action = Action.UPDATED if updates else Action.UNCHANGED
        reason = "" if reread else "its run holds more than these files do"
        # Where launches were abandoned, a part of the files may rightly differ from the whole.
        changes = () if reread or plan.spare_launches or plan.launches else tuple(plan.main.contradictions)
    return PlanUpdates(Verdict(action, reason, main.run.id, 0, changes, plan.live), updates)


def _changes(plan: Plan, slot: Slot, update: RunUpdate | None) -> Iterator[str]:
    lines = list(slot.contradictions)
    if slot.is_new and not slot.predecessors:
        amounts = {"point": content.count(slot.comparison.new_points), "param": len(slot.comparison.new_params)}
        due = " and ".join(wording.count(amount, noun) for noun, amount in amounts.items() if amount)
        lines.append(f"it has no run yet, for its {due}" if due else "it has no run yet")
    elif not slot.is_new:
        lines += (f"run {twin.run.id} is a twin of its run" for twin in slot.predecessors)
        moves = [tags.PARENT] if plan.main.is_new else []  # To the successor, which goes without saying.
        lines += run_updates.changes(update, unsaid=moves) if update else ()
    return (f"launch {slot.launch.number}: {line}" if slot.launch else line for line in lines)
