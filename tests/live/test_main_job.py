import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.live_site import COVERSLIP

expect.set_options(timeout=60_000)
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def video(shared_data):
    return shared_data / "motility/visem/videos/11.mp4"


@pytest.fixture(scope="module")
def client(site):
    return site.add_user("script", "North", "member")


def test_a_clinic_uploads_a_video_watches_its_progress_and_selects_a_track(site, page, sign_in, video):
    sign_in("nurse", "North", "member")
    page.get_by_role("link", name="New sample").click()
    page.wait_for_load_state()  # a click does not wait for the scripts of the page that it opens
    page.get_by_label("Sperm motility").check()
    page.set_input_files("#file-input", video)
    parameters = page.locator("fieldset[data-analysis=motility]")
    expect(parameters.get_by_label("Capture rate")).to_have_value("49")
    page.get_by_label("Accession number").fill("A-11")
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect(page.locator("#doubts")).to_contain_text("no grades")

    parameters.locator("[name='parameters.um_per_px']").fill("0,5")
    page.once("dialog", lambda dialog: dialog.accept("Olympus 40x"))
    parameters.get_by_role("button", name="Save these as a preset").click()
    expect(parameters.get_by_label("Preset")).to_contain_text("Olympus 40x")
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect(page.locator("#job")).to_contain_text(re.compile(r"\d+%"))
    page.wait_for_url(re.compile("/reports/"))

    expect(page.locator("h1")).to_have_text("A-11 Preliminary")
    expect(page.locator(".facts", has_text="Software")).to_contain_text("0.5 µm/px, from a preset")
    page.locator("#findings").get_by_role("button", name="VCL").click()
    row = page.locator("#findings tbody tr").nth(2)
    row.click()
    key = row.get_attribute("data-key")
    expect(page.locator("#selection h2")).to_have_text(f"Track {key}")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#findings tbody tr").nth(3)).to_have_attribute("aria-selected", "true")
    page.wait_for_function("() => document.querySelector('#viewer video').readyState >= 2")
    page.get_by_role("tab", name="Charts").click()
    expect(page.locator("[data-chart] .main-svg").first).to_be_visible()

    for path in ("/", "/dashboard/?analysis=motility", "/models/", "/presets/", "/account/", "/api/v1/docs/"):
        assert page.goto(site.url + path, wait_until="networkidle").ok
    expect(page.get_by_text("/api/v1/samples/").first).to_be_visible()


def test_the_client_in_the_docs_submits_polls_and_reads_a_report(site, client, video, tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text(), re.DOTALL)
    environment = os.environ | {"COVERSLIP_URL": site.url, "COVERSLIP_TOKEN": client.token}
    printed = subprocess.check_output(
        [sys.executable, "-c", example, video], env=environment, cwd=tmp_path, text=True
    )
    assert re.search(r"Progressive.*: \d+.* %", printed)
    assert (tmp_path / "cells.csv").read_text().startswith("source,track,vcl,vsl,vap,")
    report = client.call("GET", "reports/")["results"][-1]
    findings = client.call("GET", f"reports/{report['id']}/findings/")["results"]
    assert len(findings) > 20 and {"a", "d"} <= {finding["label"] for finding in findings}


@pytest.mark.parametrize(("name", "kept"), [("empty.mp4", 0), ("cut off.mp4", 0.5), ("letter.mp4", None)])
def test_a_bad_file_fails_its_job_by_name_and_is_kept(site, client, video, tmp_path, name, kept):
    whole = video.read_bytes()
    content = b"Dear colleague," if kept is None else whole[: int(kept * len(whole))]
    (tmp_path / name).write_bytes(content)
    job = client.finished(client.submit("motility", [tmp_path / name], {}))
    assert (job["state"], job["error"]["file"], job["error"]["retryable"]) == ("failed", name, False)
    assert re.search("empty|cut off|not an MP4", job["error"]["message"])
    [file] = client.call("GET", f"samples/{job['sample']}/")["files"]
    assert client.get(f"{site.url}/api/v1/samples/{job['sample']}/files/{file['id']}/").content == content


def test_an_upload_that_the_network_breaks_carries_on_and_a_folder_keeps_its_paths(
    site, page, sign_in, tmp_path
):
    sign_in("assistant", "North", "member")
    (tmp_path / "run 1").mkdir()
    (tmp_path / "run 1" / "Thumbs.db").write_bytes(b"clutter")
    (tmp_path / "run 1" / "large.avi").write_bytes(os.urandom(20 * 1024**2))
    offsets = []

    def break_the_second_chunk(route):
        if route.request.method == "PATCH":
            offsets.append(int(route.request.headers["upload-offset"]) // 1024**2)
            if len(offsets) == 2:
                return route.abort()
        route.continue_()

    page.route("**/uploads/*/", break_the_second_chunk)
    page.goto(f"{site.url}/samples/new/")
    page.set_input_files("#folder-input", tmp_path / "run 1")
    expect(page.locator("#inspection")).to_contain_text("run 1/large.avi")
    assert offsets == [0, 8, 8, 16]


def test_the_command_imports_an_archive_into_the_running_site(site, client, tmp_path):
    rows = "".join(f"1,{frame},{frame},5\n" for frame in range(60))
    (tmp_path / "tracks.csv").write_text(f"track,frame,x,y\n{rows}")
    (tmp_path / "manifest.csv").write_text(
        "file,accession,fps,um_per_px\ntracks.csv,OLD-1,30,1\ngone.mp4,OLD-2,30,1\n"
    )
    command = [
        *COVERSLIP,
        "import",
        "motility",
        tmp_path / "manifest.csv",
        "--clinic",
        "north",
        "--data",
        site.data,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "1 imported, 0 skipped, 1 failed.\n")
    assert "Line 3 failed: gone.mp4" in done.stderr and (tmp_path / "tracks.csv").exists()
    [sample] = client.call("GET", "samples/?accession=OLD-1")["results"]
    assert client.finished(sample["jobs"][0]["id"])["state"] == "succeeded"
