from datetime import UTC

import pytest

import importer
from importer.config import Config


@pytest.fixture
def trainings(tmp_path_factory):
    """Call it with a log, or with several by name, for the trainings that they make."""

    def read(log=None, **files):
        folder = tmp_path_factory.mktemp("logs")
        for name, content in (files or {"train_log": log}).items():
            data = content.encode() if isinstance(content, str) else content
            (folder / name.replace("_", ".")).write_bytes(data)
        return importer.read([folder], config=Config(timezone=UTC))

    return read
