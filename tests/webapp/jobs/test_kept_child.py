import time

import psutil
import pytest

from coverslip.supervisor import Limits, TaskFailed
from webapp.jobs import kept_child, scratch


def children():
    return {one.pid for one in psutil.Process().children() if "analysis.run.child" in one.cmdline()}


def serve(kept, owner):
    """Gives the child's process and folder, after a task that it refuses."""
    with kept.serving(owner, Limits(1)) as child, pytest.raises(TaskFailed, match="no such file"):
        arguments = {"analysis": "motility", "root": child.scratch / "absent", "values": {}}
        child.run("inspect", arguments, lambda *progress: None)
    [pid] = children()
    return pid, child.scratch


def test_a_child_serves_one_owner_and_goes_with_its_files_when_idle(monkeypatch):
    kept = kept_child.KeptChild()
    pid, folder = serve(kept, "north")
    scratch.clear_abandoned()
    assert serve(kept, "north") == (pid, folder) and folder.exists()

    monkeypatch.setattr(kept_child, "IDLE_SECONDS", 1)
    other_pid, other_folder = serve(kept, "south")
    assert other_pid != pid and not folder.exists()
    deadline = time.monotonic() + 60
    while other_folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not other_folder.exists() and not psutil.pid_exists(other_pid)
