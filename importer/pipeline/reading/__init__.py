"""Paths -> trainings: list the archive, parse what the cache lacks, and assemble.

assembling  the entry points, and the step from sources to trainings
gathering   which files to parse, and whether in `workers`
folders     one output folder's files, and its entry in the `cache`
scanning    one stored file: `parsing` for each source in it, from a bookmark where `growth` allows
pickling    sources as redacted bytes, whose arrays lie in `buffers`
omissions   errors as lines for the user
"""

from importer.pipeline.reading.assembling import Reading, read, survey
from importer.pipeline.reading.gathering import Progress

__all__ = ["Progress", "Reading", "read", "survey"]
