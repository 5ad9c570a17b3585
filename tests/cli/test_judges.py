"""The formats' own readers must accept our healthy cases, and agree with us on every tensor's size."""

import os
from pathlib import Path

import pytest
from program import ROOT, report

PEERS = Path(os.environ.get("LOADPROOF_PEERS", "/nonexistent"))
PYTHON = PEERS / "judges/bin/python"
GGML = PEERS / "llama.cpp/lib/libggml-base.so"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="LOADPROOF_PEERS is not set; see scripts/install-peers")


def judged_by(adapter, *arguments):
    flags = ["--lasting", "--only", "exact", "--cases", 500]
    result = report("check", *flags, "--", PYTHON, "-B", ROOT / "adapters" / adapter, *arguments)
    return {name for name, count in result["types"].items() if count}


def test_safetensors():
    assert len(judged_by("for_safetensors.py")) == 22


@pytest.mark.skipif(not GGML.exists(), reason="llama.cpp is not installed")
def test_ggml():
    assert len(judged_by("for_ggml.py", GGML)) == 34  # All but Q2_0, which is newer than this build.
