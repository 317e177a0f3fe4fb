"""What sources say -> trainings. `group` decides which files belong together, and `build` tells one group's story."""

from importer.assembly.building import build
from importer.assembly.grouping import Grouping, Overrides, group
from importer.assembly.groups import Group

__all__ = ["Group", "Grouping", "Overrides", "build", "group"]
