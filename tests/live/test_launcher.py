import subprocess
import time

import psutil
import requests

from tests.support.live_site import COVERSLIP, LiveSite, live_site
from webapp.local.installation import Installation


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
    finally:
        postgres = next(p for p in psutil.Process(crashed.launcher.pid).children() if p.name() == "postgres")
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
