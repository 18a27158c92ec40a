import pytest


@pytest.fixture
def write_plan(tmp_path):
    def write(text, name="plan.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
