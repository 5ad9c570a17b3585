import pytest
from program import REGRESSIONS, run


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mixed_quant_model():
    """40 layers of 256 experts, as a sparse file."""
    return run("make", REGRESSIONS / "mixed-quant-banks.json", "mixed").stdout.strip()
