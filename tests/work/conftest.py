import pytest
from small_course import Course


@pytest.fixture(autouse=True)
def own_signatures(tmp_path, monkeypatch):
    """No test reads or writes the signatures of whoever runs it."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)
