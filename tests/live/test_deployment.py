"""docker-compose.yml's processes, with two long workers, sharing Postgres, Redis and S3 but no disk."""

import base64
import io
import json
import subprocess

import numpy as np
import psycopg
import pytest
import requests
from PIL import Image

from analysis.core.registry import get_analysis
from analysis.histology.demo import render
from analysis.run.pipeline import analyze
from tests.support.deployment import SECRETS, compose_config, deployment
from tests.support.live_site import COVERSLIP, Client, live_site


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    settings = {"COVERSLIP_SHORT_JOB_SECONDS": "0.1", "COVERSLIP_JOB_THREADS": "1"}
    with deployment(tmp_path_factory.mktemp("lab"), **settings) as running:
        for service in ("web", "scheduler", "worker-quick", "worker-analysis", "worker-long"):
            running.start(service)
        running.start("worker-long", "worker-long-2")
        running.manager = running.add_user("manager", "North", "manager")
        running.processes.wait_until(lambda: len(running.query("SELECT 1 FROM jobs_worker")) == 5, "Workers")
        running.wait_until_healthy()
        yield running


def upload(client, path):
    """In two pieces, by tus."""
    content, tus = path.read_bytes(), {"Tus-Resumable": "1.0.0"}
    details = {
        "Upload-Length": str(len(content)),
        "Upload-Metadata": f"filename {base64.b64encode(path.name.encode()).decode()}",
    }
    location = (
        client.site + client.post(f"{client.site}/api/v1/uploads/", headers=tus | details).headers["Location"]
    )
    for start, stop in ((0, 1000), (1000, len(content))):
        piece = {"Upload-Offset": str(start), "Content-Type": "application/offset+octet-stream"}
        assert client.patch(location, content[start:stop], headers=tus | piece).status_code == 204
    return location


@pytest.fixture(scope="module")
def slide(lab, tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "slide.png"
    Image.fromarray(np.tile(render(3, (400, 400))[0], (2, 8, 1))).save(path)
    values = {"um_per_px": 0.5, "clusters": 3}
    body = {"analysis": "histology", "uploads": [upload(lab.manager, path)], "parameters": values}
    job = lab.manager.call("POST", "samples/", json=body)["job"]
    workers = set()
    while not lab.manager.call("GET", f"jobs/{job}/?wait=0.2")["finished_at"]:
        workers |= {name for (name,) in lab.query("SELECT worker FROM jobs_job WHERE kind = 'part'") if name}
    return path, values, lab.manager.finished(job), workers


def file_of(client, job, path, **options):
    return client.get(f"{client.site}/api/v1/reports/{job['report']}/files/{path}", **options)


def test_the_compose_file_is_valid_has_no_default_secret_and_runs_nothing_as_root(lab):
    for left_out in SECRETS:
        refused = compose_config({name: "x" for name in SECRETS if name != left_out})
        assert refused.returncode and left_out in refused.stderr
    for name, service in lab.services.items():
        assert service["user"] not in ("root", "0") and (name == "prepare" or service["healthcheck"]["test"])
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}


def test_compose_takes_servers_and_hosts_from_the_env_file_and_builds_its_image_once(tmp_path):
    own = {
        "DATABASE_URL": "postgres://lab@db.example.org/lab",
        "REDIS_URL": "redis://queue.example.org/1",
        **{f"COVERSLIP_S3_{name}": f"own-{name}" for name in ("URL", "BUCKET", "ACCESS_KEY", "SECRET_KEY")},
    }
    lines = own | dict.fromkeys(SECRETS, "x") | {"COVERSLIP_OTHER_HOSTS": "a.example.org,b.example.org"}
    (tmp_path / "env").write_text("".join(f"{name}={value}\n" for name, value in lines.items()))
    services = json.loads(compose_config({}, tmp_path / "env").stdout)["services"]
    ours = {name: service for name, service in services.items() if service["image"] == "coverslip"}
    assert len(ours) == 6 and [name for name in ours if "build" in ours[name]] == ["prepare"]
    for service in ours.values():
        assert service["environment"].items() >= own.items() and service["pull_policy"] == "never"
        assert service["environment"]["COVERSLIP_OTHER_HOSTS"] == "web,a.example.org,b.example.org"


def test_each_health_check_passes_and_the_bucket_is_closed_to_strangers(lab):
    for name in ("web", "worker-analysis", "scheduler"):
        lab.run(*lab.services[name]["healthcheck"]["test"][2:], "--port", str(lab.port))
    assert requests.get(lab.settings["COVERSLIP_S3_URL"] + "/coverslip/", timeout=30).status_code == 403


def test_two_workers_share_a_slide_and_give_the_result_of_one(lab, slide, tmp_path):
    path, values, job, workers = slide
    assert job["state"] == "succeeded" and len(workers) == 2
    alone = analyze(get_analysis("histology"), [path], tmp_path, values)
    assert alone.finding_count > 1000
    for name in ("nuclei.csv", "masks/slide_nuclei.tif", "masks/slide_nuclei.geojson", "view/1.tiles"):
        assert file_of(lab.manager, job, name).content == (tmp_path / name).read_bytes(), name
    tile = file_of(lab.manager, job, "view/1.tiles", headers={"Range": "bytes=0-199999"})
    assert tile.status_code == 206 and Image.open(io.BytesIO(tile.content)).size == (384, 384)
    assert not [path for path in (lab.folder / "disks").glob("*/files/**/*") if path.is_file()]


def test_a_video_is_analysed_through_the_bucket_and_can_be_sought_in(lab, tmp_path):
    values = get_analysis("motility").demo.generate(tmp_path, 1)
    job = lab.manager.finished(lab.manager.submit("motility", sorted(tmp_path.iterdir()), values))
    [(sizes,)] = lab.query("SELECT sizes FROM reports_result WHERE job_id = %s", job["id"])
    video = next(name for name in sizes if name.endswith(".mp4"))
    whole = file_of(lab.manager, job, video).content
    for asked, expected in (("5000-5999", whole[5000:6000]), ("9000-", whole[9000:]), ("-10", whole[-10:])):
        assert file_of(lab.manager, job, video, headers={"Range": f"bytes={asked}"}).content == expected

    lab.manager.delete(f"{lab.url}/api/v1/samples/{job['sample']}/").raise_for_status()
    lab.processes.wait_until(lambda: not lab.query("SELECT 1 FROM samples_pendingdeletion"), "Deleting")
    assert not [key for key in lab.stored_keys() if job["sample"] in key or "/parts/" in key]


def test_a_backup_of_the_running_site_comes_back_on_one_machine(lab, slide, tmp_path):
    path, _, job, _ = slide
    report = f"reports/{job['report']}/"
    signed = lab.manager.call("POST", f"{report}approve/", json={"revision": 1})
    pdf = lab.manager.get(f"{lab.url}/api/v1/{report}pdf/").content
    backup, data = tmp_path / "backup", tmp_path / "data"
    lab.run("backup", backup)
    assert not backup.stat().st_mode & 0o077

    def restore():
        return subprocess.run([*COVERSLIP, "restore", backup, "--data", data], capture_output=True, text=True)

    [original] = backup.glob("files/originals/*/*")
    original.write_bytes(b"rot")
    assert "missing or damaged" in restore().stderr
    original.write_bytes(path.read_bytes())
    assert restore().returncode == 0
    with live_site(data) as site:
        assert "running in this folder" in restore().stderr
        client = Client(site.url, lab.manager.token, "")
        assert client.call("GET", report) == json.loads(json.dumps(signed).replace(lab.url, site.url))
        assert client.get(f"{site.url}/api/v1/{report}pdf/").content == pdf
        assert file_of(client, job, "nuclei.csv").content == file_of(lab.manager, job, "nuclei.csv").content
    assert "holds data already" in restore().stderr
    assert (
        json.loads((data / "installation.json").read_text())["secret_key"]
        == (lab.services["web"]["environment"]["COVERSLIP_SECRET_KEY"])
    )


def test_a_role_that_is_no_superuser_restores_into_its_own_database(lab, tmp_path):
    lab.run("backup", tmp_path / "backup")
    lab.query("CREATE ROLE plain LOGIN PASSWORD 'plain'")
    lab.query("CREATE DATABASE plain OWNER plain")
    server, place = lab.settings["DATABASE_URL"].removesuffix("/coverslip").split("@")
    own = {"DATABASE_URL": f"postgres://plain:plain@{place}/plain", "COVERSLIP_S3_BUCKET": ""}

    def restore():
        command, environment = (
            [*COVERSLIP, "restore", tmp_path / "backup"],
            lab.environment("prepare", "plain"),
        )
        return subprocess.run(command, env=environment | own, capture_output=True, text=True)

    refused = restore()
    assert refused.returncode == 2 and "CREATE EXTENSION vector" in refused.stderr
    with psycopg.connect(f"{server}@{place}/plain", autocommit=True) as superuser:
        superuser.execute("CREATE EXTENSION vector")
        assert restore().stdout == "The backup is restored.\n"
        assert superuser.execute("SELECT username FROM accounts_user").fetchall() == [("manager",)]
