"""Trainings -> the runs of one experiment, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

from importer.errors import BackfillError, RunError, UsageError
from importer.model import Outcome, Training
from importer.redaction import redact
from importer.uploader.mapping import bookkeeping, tags
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.matching.claims import Claims, Round
from importer.uploader.matching.ledger import Entry, Ledger
from importer.uploader.matching.live_runs import LiveRuns
from importer.uploader.matching.stored_content import StoredContent
from importer.uploader.policy import Policy, Verb
from importer.uploader.reconciling import run_updates
from importer.uploader.reconciling.plan_updates import PlanUpdates, updates_for
from importer.uploader.reconciling.planner import Planner
from importer.uploader.reconciling.plans import Action, Plan, Slot, Verdict
from importer.uploader.stores import RunUpdate, Store
from importer.uploader.writing import Writer


class Upload:
    def __init__(self, store: Store, writer: Writer, live_runs: LiveRuns, experiment: str, policy: Policy) -> None:
        self.name = experiment
        self.experiment = store.experiment(experiment)
        if self.experiment and self.experiment.deleted:
            raise UsageError(f"experiment {experiment!r} is deleted; restore it, or name another with --experiment")
        self._store = store
        self._writer = writer
        self._policy = policy
        self._created: set[str] = set()
        self.ledger = Ledger(self._entries())
        self._stored = StoredContent(store, policy.thorough)
        self._claims = Claims(self.ledger, self._stored, policy)
        self._planner = Planner(self.ledger, self._claims, self._stored, live_runs, policy)

    def is_settled(self, run_id: str, was_skipped: bool) -> bool:
        """Whether a run needs nothing, given that its files have not changed since a sync last looked at it."""
        entry = self.ledger.trainings.get(run_id)
        if entry is None:
            return run_id not in self.ledger.others  # It was logged live, or deleted for good.
        is_open = was_skipped or entry.mark is None or entry.record.live or entry.run.status == run_updates.RUNNING
        return not self.ledger.has_rival(entry) and (entry.run.deleted or not is_open)

    def keep(self, run_id: str) -> None:
        """Reserve a settled run, whose training is not sent."""
        if entry := self.ledger.trainings.get(run_id):
            self._claims.keep(entry)

    def send(self, trainings: Sequence[Training], round: Round) -> list[Verdict | None]:
        """Bring their runs up to date. None stands for a training to be sent again in the next round."""
        batch = [MappedTraining.of(training) for training in trainings]
        self._stored.prefetch(
            (mapped.content, entry)
            for mapped in batch
            for entry in self.ledger.at_same_place(mapped.fingerprints, mapped.files)
        )
        planned = [self._plan(mapped, round) for mapped in batch]
        self._stored.forget()
        verdicts = self._carry_out([plan for plan in planned if isinstance(plan, Plan)])
        return [verdicts[plan] if isinstance(plan, Plan) else plan for plan in planned]

    def close_orphans(self) -> bool:
        """End the RUNNING runs whose files are gone, once they are stale. True if some are still to wait for."""
        waiting, updates = False, []
        for entry in self._claims.unclaimed():
            extent, places = entry.record.extent, [each.place for each in entry.fingerprints]
            if (
                entry.run.status != run_updates.RUNNING
                or entry.run.deleted
                or not all(map(self._policy.covers, places))
            ):
                continue
            modified = extent.modified if extent else entry.run.started
            if not self._policy.is_quiet(modified):
                waiting = True
                continue
            running = [each for each in self.ledger.launches(entry) if each.run.status == run_updates.RUNNING]
            updates += [run_updates.close(one, Outcome.UNFINISHED, modified) for one in (*running, entry)]
        self._writer.update([update for update in updates if not update.run.deleted])
        return waiting

    def has_new_twins(self) -> bool:
        """Whether another host created runs for our trainings meanwhile. The later of two hosts sees both."""
        if not self._created:
            return False
        ledger = Ledger(entry for entry in self._entries() if entry.run.id not in self.ledger.trainings)
        return any(map(ledger.has_rival, (entry for id, entry in ledger.trainings.items() if id in self._created)))

    def _plan(self, mapped: MappedTraining, round: Round) -> Plan | Verdict | None:
        claim = self._claims.claim(mapped, round)
        return self._planner.plan(mapped, claim) if claim else None

    def _entries(self) -> Iterator[Entry]:
        for entry in map(Entry, self._store.runs(self.experiment, tags.ID) if self.experiment else ()):
            if bookkeeping.is_too_new(entry.run.tags) and not entry.run.deleted:  # We might take it for no one's.
                wrote = f"a newer mlflow-backfill wrote run {entry.run.id} of experiment {self.name!r}"
                raise UsageError(f"{wrote}; upgrade this one, or name another experiment with --experiment")
            if not (entry.undone and self._policy.verb is Verb.IMPORT):
                yield entry

    def _carry_out(self, plans: list[Plan]) -> dict[Plan, Verdict]:
        self._create((plan, plan.main) for plan in plans)
        self._create((plan, slot) for plan in plans for slot in plan.launches)
        with ExitStack() as scratch:
            writes = {plan: each for plan in plans if (each := self._updates_for(plan, scratch))}
            self._update((plan, update) for plan in writes for update in writes[plan].updates)
        self._update((plan, update) for plan in writes for update in writes[plan].retirements)
        return {plan: _failure(plan) if plan.error else writes[plan].verdict for plan in plans}

    def _updates_for(self, plan: Plan, scratch: ExitStack) -> PlanUpdates | None:
        try:
            return None if plan.error else updates_for(plan, self._policy, scratch)
        except (BackfillError, OSError) as error:
            plan.error = f"its logs cannot be attached ({error}); check that they are readable, and TMPDIR has room"
            return None

    def _create(self, slots: Iterable[tuple[Plan, Slot]]) -> None:
        new = [(plan, slot) for plan, slot in slots if slot.is_new and plan.writes]
        if not new:
            return
        self.experiment = self.experiment or self._writer.create_experiment(self.name)
        created = self._writer.create(self.experiment, [plan.new_run(slot) for plan, slot in new])
        for (plan, slot), run in zip(new, created, strict=True):
            if isinstance(run, RunError):
                plan.error = str(run)
            else:
                slot.entry = Entry(run)
                self._created.add(run.id)

    def _update(self, updates: Iterable[tuple[Plan, RunUpdate]]) -> None:
        due = [(plan, update) for plan, update in updates if not plan.error]
        for (plan, _), error in zip(due, self._writer.update([update for _, update in due]), strict=True):
            if error:
                plan.error = str(error)


def _failure(plan: Plan) -> Verdict:
    return Verdict(Action.FAILED, redact(plan.error), plan.main.entry.run.id if plan.main.entry else None)
