"""How much of a stored run the files in hand cover, which says how far they may correct it."""

from enum import Enum, auto

from importer.uploader.mapping import extents, tags
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.matching.claims import Claim, Claims
from importer.uploader.matching.comparison import Comparison, Kind
from importer.uploader.matching.ledger import Entry
from importer.uploader.policy import Policy


class Coverage(Enum):
    FULL = auto()  # They hold all that the run came from.
    PARTIAL = auto()  # They have gone on, but sources are gone: they add, and remove nothing.
    SHRUNK = auto()  # They show only less than before, and change nothing.
    REREAD = auto()  # Only the version or config is new, which changes nothing without `--refresh`.


def judge(mapped: MappedTraining, claim: Claim, claims: Claims, policy: Policy, *, nested: bool) -> Coverage:
    """`nested` says that the run has nested launches."""
    if claim.entry is None or (before := claim.entry.record.extent) is None:
        return Coverage.FULL
    record = claim.entry.record
    if record.reading != policy.reading and not policy.refresh:
        joined = any(twin.identity != claim.entry.identity for twin in claim.twins)
        if before.digest == mapped.extent.digest or claim.regrouped or joined:
            return Coverage.REREAD
    if claim.restarted:
        return Coverage.FULL
    if claims.has_lost(mapped, claim.entry) and not claim.regrouped:
        # What is left of a file gives other values only where a launch was abandoned, or steps are fitted anew.
        explicable = nested or mapped.training.steps_estimated or mapped.extent.modified <= before.modified
        went_on = extents.has_gained(before, mapped.extent) or (claim.disagrees and not explicable)
        return Coverage.PARTIAL if went_on or claim.entry.mark is None or claim.twins else Coverage.SHRUNK
    return Coverage.PARTIAL if claims.has_lost(mapped, claim.entry, ever=True) else Coverage.FULL


def contradictions(
    comparison: Comparison, entry: Entry, coverage: Coverage, policy: Policy, *, running: bool, reread: bool
) -> list[str]:
    """The differences that only a new run can mend. `reread` says that the same files were read in another way."""
    kinds = {Kind.VALUE, Kind.ABANDONED, Kind.REPEATED}
    if not running:  # Some writers rewrite one step all along, which must not cost a run at every sync.
        kinds.add(Kind.LATEST_VALUE)
    if coverage in (Coverage.FULL, Coverage.REREAD):
        kinds.add(Kind.PARAM)
        if reread or policy.thorough or entry.run.tags.get(tags.STEP_SOURCE) == tags.ESTIMATED:
            kinds.add(Kind.SURPLUS_POINT)
        if reread and comparison.reshaped:  # Otherwise, a surplus key is one that a user logged.
            kinds |= {Kind.TIME, Kind.SURPLUS_KEY}
    return [difference.text for difference in comparison.differences if difference.kind in kinds]
