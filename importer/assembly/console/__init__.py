"""What a console log can only say together with other files."""

from importer.assembly.console.states import place
from importer.assembly.console.streams import join_streams

__all__ = ["join_streams", "place"]
