"""The example that the manual points to."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.cpu
def test_parquet_shards_become_a_saved_index_and_its_hits(two_workers, tmp_path):
    script = Path(__file__).parents[2] / "examples" / "parquet_to_index.py"
    command = [sys.executable, script, "shards", "index", two_workers.scheduler_address]
    summary, *hits, exact = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert "8000 rows of 32, by cosine" in summary
    assert [hit.split(":")[0] for hit in hits] == exact.split("  ")[1:]
    assert (tmp_path / "index" / "manifest.json").exists()
