"""One quick pass over a log, which records on a tape what the tables recognise."""
