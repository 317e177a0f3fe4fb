"""A training and its claim -> a plan, or the reason for having none."""

from dataclasses import replace

from importer.model import Launch, Outcome
from importer.uploader.mapping import tags, wanted
from importer.uploader.mapping.content import Content
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.matching.claims import Claim, Claims
from importer.uploader.matching.comparison import Comparison
from importer.uploader.matching.ledger import Entry, Ledger
from importer.uploader.matching.live_runs import LiveRuns
from importer.uploader.matching.stored_content import StoredContent
from importer.uploader.policy import Policy, Verb
from importer.uploader.reconciling import coverage, plans
from importer.uploader.reconciling.coverage import Coverage
from importer.uploader.reconciling.plans import Action, Plan, Slot, Verdict


class Planner:
    def __init__(
        self, ledger: Ledger, claims: Claims, stored: StoredContent, live_runs: LiveRuns, policy: Policy
    ) -> None:
        self._ledger = ledger
        self._claims = claims
        self._stored = stored
        self._live_runs = live_runs
        self._policy = policy

    def plan(self, mapped: MappedTraining, claim: Claim) -> Plan | Verdict:
        entry, policy = claim.entry, self._policy
        live = self._is_live(mapped, entry)
        if live:
            mapped = replace(mapped, training=wanted.as_live(mapped.training))
        if reason := self._reason_to_skip(mapped, claim, live):
            return Verdict(Action.SKIPPED, reason, entry.run.id if entry else None, live=live, is_copy=claim.is_copy)
        if entry is None:
            main = _new_slot(self._ledger.new_identity(mapped.fingerprints), mapped.content)
            plan = Plan(mapped, Coverage.FULL, live, policy.import_id, set(), main)
            self._add_launches(plan, [], reread=False)
            return plan
        return self._plan_for_run(mapped, claim, entry, live)

    def _plan_for_run(self, mapped: MappedTraining, claim: Claim, entry: Entry, live: bool) -> Plan:
        policy = self._policy
        entries = [entry, *claim.twins]
        nested = [launch for one in entries for launch in self._ledger.launches(one)]
        judged = coverage.judge(mapped, claim, self._claims, policy, nested=bool(nested))
        reread = claim.regrouped or _is_reread(mapped, entry, policy)
        running = mapped.training.outcome is Outcome.RUNNING
        main = self._slot(mapped.content, entries, judged, running, reread)
        if judged is Coverage.REREAD and not main.contradictions and (entry.mark is None or entry.record.live or live):
            judged = Coverage.FULL  # It has to be completed, closed or reopened, and only gains by that.
        if main.contradictions and judged in (Coverage.FULL, Coverage.PARTIAL):
            main = _successor(main, mapped.content)
        remembered = {each for one in entries for each in self._claims.remembered(mapped, one)}
        plan = Plan(mapped, judged, live, entry.run.tags.get(tags.IMPORT, policy.import_id), remembered, main)
        if judged is Coverage.PARTIAL:
            plan.fullest = entry.record.fullest or entry.record.extent
        self._add_launches(plan, nested, reread)
        return plan

    def _is_live(self, mapped: MappedTraining, entry: Entry | None) -> bool:
        if mapped.training.outcome is Outcome.FINISHED or mapped.training.followed or self._policy.verb is Verb.IMPORT:
            return False
        if self._policy.verb is Verb.VERIFY and (entry or mapped.training.last_step is not None):
            return entry is not None and entry.record.live  # As the last import or sync saw it.
        return not self._policy.is_quiet(mapped.extent.modified)

    def _reason_to_skip(self, mapped: MappedTraining, claim: Claim, live: bool) -> str:
        training, entry = mapped.training, claim.entry
        if entry is None:
            if training.outcome is Outcome.RUNNING and training.last_step is None:
                return "has completed no step yet"
            if runs := self._live_runs.covering(mapped, live):
                return f"was logged live, as run {runs[0].id} of experiment {runs[0].experiment_id}"
            return ""
        if claim.is_copy:
            return f"is a copy of {entry.run.tags.get(tags.SOURCE, entry.run.name)}"
        if entry.undone:
            return "its import was undone; `import` makes the run again"
        return "its run was deleted in MLflow; restore it there to have it updated" if entry.run.deleted else ""

    def _add_launches(self, plan: Plan, nested: list[Entry], reread: bool) -> None:
        training = plan.mapped.training
        launches = wanted.nested_launches(training)
        if plan.coverage is Coverage.PARTIAL and nested:  # The rollback may have been in a log that is gone.
            launches = [launch for launch in training.launches if launch.series]
        matches, plan.spare_launches = plans.match_launches(launches, nested)
        for launch, entries in zip(launches, matches, strict=True):
            if slot := self._launch_slot(plan, launch, entries, reread):
                slot.launch = launch
                plan.launches.append(slot)

    def _launch_slot(self, plan: Plan, launch: Launch, entries: list[Entry], reread: bool) -> Slot | None:
        content = plan.mapped.launch_content(launch)
        if not entries:
            is_wanted = plan.mapped.training.rolled_back
            return _new_slot(plans.launch_identity(plan.main.identity, launch), content) if is_wanted else None
        if entries[0].run.deleted:
            return None
        slot = self._slot(content, entries, plan.coverage, launch.outcome is Outcome.RUNNING, reread)
        if plan.coverage is Coverage.PARTIAL and (slot.contradictions or plans.spans(launch, plan.spare_launches)):
            plan.spare_launches += entries  # What is left of the sources may blend several launches into one.
            return None
        return _successor(slot, content) if slot.contradictions and plan.writes else slot

    def _slot(self, content: Content, entries: list[Entry], judged: Coverage, running: bool, reread: bool) -> Slot:
        [entry, *twins] = entries
        comparison = self._stored.compare(content, entry)
        found = coverage.contradictions(comparison, entry, judged, self._policy, running=running, reread=reread)
        return Slot(entry.identity, comparison, entry, [twin for twin in twins if not twin.run.deleted], found)


def _is_reread(mapped: MappedTraining, entry: Entry, policy: Policy) -> bool:
    before = entry.record.extent
    unchanged = before is not None and before.digest == mapped.extent.digest
    return entry.record.reading != policy.reading and (unchanged or policy.refresh)


def _new_slot(identity: str, content: Content) -> Slot:
    return Slot(identity, Comparison(content.series, content.params), is_new=True)


def _successor(slot: Slot, content: Content) -> Slot:
    predecessors = [entry for entry in (slot.entry, *slot.predecessors) if entry]
    return replace(_new_slot(slot.identity, content), predecessors=predecessors, contradictions=slot.contradictions)
