"""The command line: flags -> a verb of the Python API -> its result on the terminal. It decides nothing itself."""

from importer.cli.commands import main

__all__ = ["main"]
