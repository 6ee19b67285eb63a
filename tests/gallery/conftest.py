import tempfile
from pathlib import Path

import pytest

from tests.gallery.judging import Gallery


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("gallery")) as session:
        yield session


@pytest.fixture
def open_folder():
    """Not under `tmp_path`, whose parents an ordinary user may not enter."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()
