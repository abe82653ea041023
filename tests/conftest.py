import os
from pathlib import Path

import pytest
import torch
from samples import write_class_folders

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared data is not here")
    return SHARED


@pytest.fixture
def parts(tmp_path):
    return write_class_folders(tmp_path / "parts")


@pytest.fixture(scope="session", autouse=True)
def short_judges():
    """Toy data needs few steps."""
    from flawsmith.judges.registry import JUDGES

    with pytest.MonkeyPatch.context() as patch:
        for judge in JUDGES.values():
            patch.setattr(judge, "full_steps", 40)
        yield
