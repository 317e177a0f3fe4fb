"""Files that make no training, but add to the one beside them: settings, final results, a checkpoint marker."""
