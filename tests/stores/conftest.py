from contextlib import ExitStack, closing

import pytest

from importer.uploader.stores import open_store


@pytest.fixture
def opened():
    """`open_store`, closed when the test ends."""
    with ExitStack() as stack:
        yield lambda *uri, **options: stack.enter_context(closing(open_store(*uri, **options)))
