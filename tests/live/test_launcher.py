import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import requests

from tests.support.live_site import COVERSLIP, LiveSite, live_site
from webapp.local import processes as launching
from webapp.local.installation import Installation
from webapp.local.processes import Processes, Service

MEMBER = ("--clinic", "North", "--role", "member")


def still_running(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(runs, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return list(filter(runs, processes))


def refusal(*arguments):
    done = subprocess.run([*COVERSLIP, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    return done.stderr


def test_data_and_jobs_outlive_a_crash_and_ctrl_c_stops_everything(tmp_path):
    data = tmp_path / "data"
    table = tmp_path / "tracks.csv"
    table.write_text("track,frame,x,y\n" + "".join(f"1,{frame},{frame},5\n" for frame in range(60)))
    crashed = LiveSite(data)
    services = psutil.Process(crashed.launcher.pid).children()
    services = [p for p in services if "analysis.run.child" not in p.cmdline()]  # the first warm-up's
    postgres = next(p for p in services if p.name() == "postgres")
    try:
        assert (
            "Create the administrator" in requests.get(crashed.printed(r"http\S+/setup/\S+"), timeout=60).text
        )
        assert "running in this folder already" in refusal("up", "--data", data)
        assert "cannot listen" in refusal(
            "up", "--data", tmp_path / "other", "--port", crashed.url.split(":")[-1]
        )
        first = crashed.processes()
        listening = {
            c.laddr.ip for p in first if p.is_running() for c in p.net_connections() if c.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"}
        assert not [
            path
            for path in (data, data / "installation.json", data / "running.json")
            if path.stat().st_mode & 0o077
        ]
        client = crashed.add_user("script", "North", "member")
        job = client.submit("motility", [table], {}, accession="A-1")
        client.call("GET", f"jobs/{job}/?wait=30")

        # A copy has its own database, and leaves the original's processes alone.
        copy = tmp_path / "copy"
        shutil.copytree(data, copy, ignore=shutil.ignore_patterns("postgres", "scratch", "incoming"))
        assert "is a user named" in refusal("adduser", "SCRIPT", *MEMBER, "--data", data)
        subprocess.run([*COVERSLIP, "adduser", "script", *MEMBER, "--data", copy], check=True)
        assert not [p for p in services if not p.is_running()]

        crashed.launcher.kill()
        crashed.launcher.wait()
        subprocess.run([*COVERSLIP, "backup", tmp_path / "backup", "--data", data], check=True)
        assert requests.get(f"{crashed.url}/healthz", timeout=60).status_code == 200
    finally:
        crashed.launcher.kill()
        crashed.launcher.wait()
        postgres.kill()

    with live_site(data) as restarted:
        assert not still_running(first)
        client.site = restarted.url
        assert client.finished(job)["state"] == "succeeded"
        assert len(client.call("GET", "samples/?accession=A-1")["results"][0]["reports"]) == 1
        second = restarted.processes()
    assert restarted.launcher.returncode == 0 and not still_running(second)
    assert restarted.add_user("while-stopped", "North", "member").token.startswith("cvs_")


def test_demo_data_and_real_data_never_share_a_folder(tmp_path):
    real, demo = Installation(tmp_path / "real", demo=False), Installation(tmp_path / "demo", demo=True)
    assert "holds real data" in refusal("up", "--demo", "--data", real.folder)
    assert "holds demo data" in refusal("up", "--data", demo.folder)
    assert not set(real.settings.values()) & set(demo.settings.values())


def test_the_launcher_outlasts_a_full_disk_and_a_process_that_keeps_dying(tmp_path, monkeypatch):
    monkeypatch.setattr(launching, "SECONDS_BETWEEN_SLOW_RESTARTS", 0.05)
    installation, room, said = Installation(tmp_path / "data", demo=False), tmp_path / "room", []
    draft = installation.folder / "running.json.new"
    with Processes(installation) as processes:
        processes.start(Service("server", ["sh", "-c", f"test -e {room} && exec sleep 600"]))

        def watch_for(rounds):
            for _ in range(rounds):
                time.sleep(0.03)
                processes.restart_the_dead(said.append)
            return processes.running["server"][1]

        while "keeps stopping" not in str(said):
            watch_for(1)
        draft.symlink_to("/dev/full")
        assert watch_for(1) is watch_for(10)
        draft.unlink()
        room.touch()
        server = watch_for(20)
        assert server.poll() is None and installation.last_start()["processes"][0]["pid"] == server.pid
        draft.symlink_to("/dev/full")
    assert server.poll() is not None


def test_ctrl_c_ends_a_warm_up_that_would_never_end(tmp_path):
    endless = "import sys, time\nif 'analysis.run.child' in sys.orig_argv: time.sleep(600)\n"
    (tmp_path / "sitecustomize.py").write_text(endless)
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"PYTHONPATH": paths, "XDG_CACHE_HOME": str(tmp_path)}
    # A shell starts a job in the background with Ctrl-C ignored, and children inherit that.
    heeding = ["env", "--default-signal=INT", *COVERSLIP, "warm-up"]
    with subprocess.Popen(heeding, env=environment, stderr=subprocess.PIPE, text=True) as command:
        try:
            while not (children := psutil.Process(command.pid).children()):
                time.sleep(0.1)
            command.send_signal(signal.SIGINT)
            assert "Traceback" not in command.communicate(timeout=60)[1]
        finally:
            command.kill()
    assert not still_running(children) and not list(tmp_path.rglob("warm-*"))
