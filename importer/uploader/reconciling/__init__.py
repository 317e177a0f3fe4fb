"""The wanted run and the stored run -> a plan, and then the updates that carry it out. Nothing here writes."""
