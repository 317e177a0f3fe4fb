"""A mapped training -> the stored run that is its own, if there is one. This is the only stage that reads runs."""
