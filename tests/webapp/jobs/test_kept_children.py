import time

import psutil
import pytest

from coverslip.supervisor import Child, Limits, TaskFailed
from webapp.jobs import kept_children, scratch


def processes():
    return {one.pid for one in psutil.Process().children() if "analysis.run.child" in one.cmdline()}


def serve(kept, owner):
    """Gives the child's folder, after a task that it refuses."""
    with kept.serving(owner, Limits(1)) as child, pytest.raises(TaskFailed, match="no such file"):
        arguments = {"analysis": "motility", "root": child.scratch / "absent", "values": {}}
        child.run("inspect", arguments | {"scratch": child.scratch}, lambda *progress: None)
    return child.scratch


def test_a_child_serves_one_owner_and_goes_with_its_files_when_idle(monkeypatch):
    monkeypatch.setattr(kept_children, "Child", Child)
    kept = kept_children.KeptChildren()
    folder = serve(kept, "north")
    [pid] = processes()
    scratch.clear_abandoned()
    assert serve(kept, "north") == folder and folder.exists() and processes() == {pid}

    monkeypatch.setattr(kept_children, "IDLE_SECONDS", 1)
    other_folder = serve(kept, "south")
    assert other_folder != folder and len(processes()) == 2
    deadline = time.monotonic() + 60
    while other_folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not other_folder.exists() and processes() == {pid}
    kept.end_all()
    assert not folder.exists() and not processes()


def test_the_longest_idle_child_makes_room_and_a_busy_one_is_never_shared():
    kept, folders = kept_children.KeptChildren(), {}
    for owner in ("north", "south", "north", "west"):
        with kept.serving(owner, Limits(1)) as child:
            folders[owner] = child.scratch
    assert [owner for owner, folder in folders.items() if folder.exists()] == ["north", "west"]
    with kept.serving("west", Limits(1)) as busy, kept.serving("west", Limits(1)) as second:
        kept.end_all()
        assert busy.scratch == folders["west"] != second.scratch and busy.scratch.exists()
    kept.end_all()
