"""Paths -> trainings: list the archive, parse what the cache lacks, and assemble."""

from importer.archive import Listing
from importer.pipeline.reading.assembling import Reading, read, survey
from importer.pipeline.reading.gathering import Progress

__all__ = ["Listing", "Progress", "Reading", "read", "survey"]
