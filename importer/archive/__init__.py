"""Paths -> streams: folders, object stores, tar and zip, compression, and what to leave out."""

from importer.archive.access import exists, open_file
from importer.archive.listing import Listing, Scope, as_named, summarise, unreadable
from importer.archive.pace import overlapping
from importer.archive.roots import survey
from importer.archive.streams import Allowance, decompressed, is_cut_short, open_stored
from importer.archive.unpacking import Unpacking, is_container

__all__ = [
    "Allowance",
    "Listing",
    "Scope",
    "Unpacking",
    "as_named",
    "decompressed",
    "exists",
    "is_container",
    "is_cut_short",
    "open_file",
    "open_stored",
    "overlapping",
    "summarise",
    "survey",
    "unreadable",
]
