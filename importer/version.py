"""The release number, which every run records in `backfill.version`."""

VERSION = "0.1.0"
