"""What a training program printed.

`scanning` reads a log once, guided by the tables in `knowledge`, and records a tape. `launches` cuts the tape into
launches and gives each its trace, for which `steps` finds the steps that a Trainer does not print.
"""

from importer.parsers.console.reader import find_failure, parse_console

__all__ = ["find_failure", "parse_console"]
