"""The rows of the report's two lists, worded here so that the page's script only has to sort and show them."""

from typing import Any

from importer.model import Omission
from importer.story import wording
from importer.story.summary import Summary


def training(summary: Summary, link: str | None, root: str) -> dict[str, Any]:
    time_lost = round(summary.seconds_lost * 1000)
    return {
        "name": summary.name,
        "path": summary.path.removeprefix(root),
        "link": link,
        "outcome": summary.outcome,
        "trouble": summary.trouble,
        "causes": sorted(summary.causes),
        "best": wording.best(summary.best),
        # A value to sort by, and how it reads.
        "started": (summary.started, "~" * summary.times_estimated + wording.day(summary.started)),
        "steps": (summary.last_step or 0, wording.progress(summary.last_step, summary.planned_steps)),
        "launches": (len(summary.launches), f"{len(summary.launches):,}"),
        "stepsLost": (summary.steps_lost, f"{summary.steps_lost:,}" if summary.steps_lost else ""),
        "timeLost": (time_lost, wording.duration(time_lost) if time_lost else ""),
        "spare": (summary.spare_bytes, wording.size(summary.spare_bytes) if summary.spare_bytes else ""),
        "details": _details(summary, root),
    }


def omission(left_out: Omission, root: str) -> dict[str, str]:
    path = wording.line(left_out.path.removeprefix(root))
    return {"fate": left_out.fate, "path": path, "reason": wording.line(left_out.reason)}


def _details(summary: Summary, root: str) -> list[tuple[str, str, str]]:
    """Each a label, a phrase and an aside."""
    return [
        *([("owner", summary.owner, "")] if summary.owner else []),
        *((label, phrase, "") for label, phrase in summary.facts.items()),
        *(
            (
                f"launch {launch.number}",
                f"{wording.ending(launch.outcome, launch.trouble)}; {launch.course}",
                launch.failure_message or "",
            )
            for launch in summary.launches
        ),
        *(("file", name, f"{file.format}: {file.reason}") for file, name in summary.file_names(root).items()),
    ]
