import os
import re
import site as python_site
import subprocess
import sys
import time
from pathlib import Path

import psutil
import requests

from benchmarks.live_site import COVERSLIP, LiveSite, live_site
from webapp.local.installation import Installation

ROOT = Path(__file__).parents[2]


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


def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(tmp_path, page):
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    environment = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    install = ["pip", "--python", environment / "bin/python", "install", "--no-deps", "--quiet"]
    subprocess.run([sys.executable, "-m", *install, *tmp_path.glob("*.whl")], check=True)
    # The libraries are borrowed. A folder named in a .pth file does not bring the checkout along.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(python_site.getsitepackages()[0])
    settings = {"cwd": tmp_path, "env": {name: v for name, v in os.environ.items() if name != "PYTHONPATH"}}
    where = subprocess.check_output(
        [environment / "bin/python", "-c", "import webapp; print(webapp.__file__)"], **settings
    )
    assert where.decode().startswith(str(environment))

    with live_site(tmp_path / "data", "--demo", command=[environment / "bin/coverslip"], **settings) as site:
        missing = []
        page.on("response", lambda response: response.status >= 400 and missing.append(response.url))
        page.set_default_timeout(180_000)
        page.goto(site.url)
        page.get_by_label("Username").fill(site.printed(r"Username: (\S+)"))
        page.get_by_label("Password").fill(site.printed(r"Password: (\S+)"))
        page.keyboard.press("Enter")
        page.wait_for_url(f"{site.url}/")
        for accession in ("DEMO-MOT-01", "DEMO-HIS-01"):
            for _ in range(180):
                page.goto(f"{site.url}/?q={accession}&status=preliminary")
                if page.get_by_role("link", name=accession).count():
                    break
                time.sleep(1)
            page.get_by_role("link", name=accession).click()
            page.locator("#viewer canvas").first.wait_for()
            pdf = page.request.get(
                re.sub("/reports/", "/api/v1/reports/", page.url) + "pdf/", timeout=120_000
            )
            assert pdf.body().startswith(b"%PDF")
        assert not missing
