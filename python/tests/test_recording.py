"""The training guide's way to record, with the real PyTorch."""

from pathlib import Path

import pytest
from support import rows

torch = pytest.importorskip("torch")


def test_the_guides_recording_has_five_steps_with_shapes(tmp_path, monkeypatch):
    page = Path(__file__).parents[2].joinpath("docs/guides/training.md").read_text()
    model = torch.nn.Linear(8, 3)
    program = {"loader": [torch.ones(4, 8)] * 20, "train": lambda it: model(it).sum().backward()}
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python\n")[1].split("```")[0], program)
    steps = "SELECT count(*) AS steps FROM rocprof_ranges WHERE name GLOB 'ProfilerStep#*'"
    # With no GPU, the command would warn that there are no kernels.
    assert rows(steps, "pytorch", "--quiet") == [{"steps": 5}]
    gemm = "SELECT calls, flops FROM rocprof_operators WHERE name = 'aten::addmm'"
    assert rows(gemm, "pytorch", "--quiet") == [{"calls": 5, "flops": 2 * 4 * 8 * 3}]
