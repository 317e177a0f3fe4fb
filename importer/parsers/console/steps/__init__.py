"""Where a Trainer's rows belong, and where its launch began."""
