"""Expected problems. Each message is one line that names the thing and the remedy."""


class BackfillError(Exception):
    """A problem that the user can mend. Any other exception is a bug."""

    exit_status = 1


class UsageError(BackfillError):
    """The call itself is wrong: a missing path, a bad option, a mistake in the config."""

    exit_status = 2


class SourceError(BackfillError):
    """A file is of a known format, but broken or past a limit. The other files go on."""


class NotASourceError(BackfillError):
    """A file holds no training. It is reported as skipped, which is not a failure."""


class RunError(BackfillError):
    """The store refused one run. The other runs go on."""


class StoreError(BackfillError):
    """The store is unreachable or refuses us, so nothing more can be written."""

    exit_status = 3
