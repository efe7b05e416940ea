import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.live_site import COVERSLIP

TRACKS = "track,frame,x,y\n" + "".join(f"{t},{f},{t * f},{20 * t}\n" for t in (1, 2) for f in range(60))


def coverslip(*arguments, cwd):
    return subprocess.run([*COVERSLIP, *arguments], cwd=cwd, capture_output=True, text=True)


def test_analyze_writes_a_result_and_a_report_that_needs_no_other_file(tmp_path, page):
    name = "<b>Zoë's <i>run.csv"
    (tmp_path / name).write_text(TRACKS)
    done = coverslip(
        "analyze", "Motility", name, "--out", "out", "--set", "fps=30", "--set", "um_per_px=0,5", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert all({"value", "unit"} <= set(measurement) for measurement in result["summary"].values())
    assert {c["parameter"]: (c["value"], c["origin"]) for c in result["provenance"]["calibration"]} == {
        "fps": (30, "user"), "um_per_px": (0.5, "user"),
    }  # fmt: skip

    report = (tmp_path / "out/report.html").rename(tmp_path / "alone.html")
    asked = []
    page.on(
        "request", lambda request: request.url.startswith(("data:", "blob:")) or asked.append(request.url)
    )
    page.goto(report.as_uri())
    page.locator("#findings tbody tr").last.click()
    expect(page.locator("#selection")).to_contain_text("30.0 µm/s")
    expect(page.locator("#viewer canvas").first).to_be_visible()
    page.get_by_role("tab", name="Charts").click()
    expect(page.locator("[data-chart] .main-svg").first).to_be_visible(timeout=30_000)
    expect(page.locator(".page-head")).to_contain_text(name)
    assert (
        asked == [report.as_uri()]
        and not page.locator("[data-title*=cloud i], [data-title*=share i]").count()
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["astrology", "in.csv"], "Choose from: motility"),
        (["motility", "missing.mp4"], "missing.mp4: There is no such file"),
        (["motility", "in.csv", "--set", "fps"], "--set fps=VALUE"),
        (["motility", "in.csv", "--set", "fps=-1"], "fps is '-1'"),
        (["motility", "in.csv", "--model", "."], "card.json"),
    ],
)
def test_refused_input_exits_2_with_a_message_and_writes_nothing(tmp_path, arguments, words):
    (tmp_path / "in.csv").write_text(TRACKS)
    done = coverslip("analyze", *arguments, "--out", "out", cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_result_replaces_an_earlier_one_and_never_a_file_of_the_users(tmp_path):
    (tmp_path / "tracks.csv").write_text(TRACKS)
    assert (
        "would overwrite" in coverslip("analyze", "motility", "tracks.csv", "--out", ".", cwd=tmp_path).stderr
    )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("tracks.csv", TRACKS)]

    for _ in range(2):
        assert coverslip("analyze", "motility", ".", "--out", "out", cwd=tmp_path).returncode == 0
    assert len(json.loads((tmp_path / "out/result.json").read_text())["provenance"]["inputs"]) == 1
    assert (
        "replace this input"
        in coverslip("analyze", "motility", "out/tracks.csv", "--out", "out", cwd=tmp_path).stderr
    )
