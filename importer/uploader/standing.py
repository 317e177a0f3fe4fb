"""How far the files in hand may correct a stored run."""

from enum import Enum, auto

from importer.uploader import extents, tags
from importer.uploader.claims import Claim
from importer.uploader.content import Comparison, Kind
from importer.uploader.ledger import Entry
from importer.uploader.policy import Policy
from importer.uploader.subjects import Subject


class Standing(Enum):
    FULL = auto()  # They hold all that the run came from.
    BEREFT = auto()  # They have gone on, but sources are gone: they add, and remove nothing.
    LESSER = auto()  # They show only less than before, and change nothing.
    FROZEN = auto()  # Only the version or config is new, which changes nothing without `--refresh`.


def judge(subject: Subject, claim: Claim, policy: Policy, *, has_lost: bool, nested: bool) -> Standing:
    """`nested` says that the run has nested launches."""
    if claim.entry is None or (before := claim.entry.record.extent) is None:
        return Standing.FULL
    record = claim.entry.record
    if record.reading != policy.reading and not policy.refresh:
        joined = any(twin.identity != claim.entry.identity for twin in claim.twins)
        if before.digest == subject.extent.digest or claim.regrouped or joined:
            return Standing.FROZEN
    if claim.restarted:
        return Standing.FULL
    if has_lost and not claim.regrouped:
        # What is left of a file gives other values only where a launch was abandoned, or steps are fitted anew.
        explicable = nested or subject.training.steps_estimated or subject.extent.modified <= before.modified
        went_on = extents.has_gained(before, subject.extent) or (claim.disagrees and not explicable)
        return Standing.BEREFT if went_on or claim.entry.mark is None or claim.twins else Standing.LESSER
    return Standing.BEREFT if record.bereft else Standing.FULL


def contradictions(
    comparison: Comparison, entry: Entry, standing: Standing, policy: Policy, *, running: bool, reread: bool
) -> list[str]:
    """The differences that only a new run can mend. `reread` says that the same files were read in another way."""
    kinds = {Kind.VALUE, Kind.ABANDONED, Kind.REPEATED}
    if not running:  # Some writers rewrite one step all along, which must not cost a run at every sync.
        kinds.add(Kind.LATEST_VALUE)
    if standing in (Standing.FULL, Standing.FROZEN):
        kinds.add(Kind.PARAM)
        if reread or policy.thorough or entry.run.tags.get(tags.STEP_SOURCE) == tags.ESTIMATED:
            kinds.add(Kind.SURPLUS_POINT)
        if reread and comparison.reshaped:  # Otherwise, a surplus key is one that a user logged.
            kinds |= {Kind.TIME, Kind.SURPLUS_KEY}
    return [difference.text for difference in comparison.differences if difference.kind in kinds]
