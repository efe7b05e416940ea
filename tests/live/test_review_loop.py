import re

import numpy as np
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
CALIBRATION = {"um_per_px": 1, "fps": 30}


def write_tracks(path, seed):
    """Synthetic straight swimmers: twelve rapid ones, then twelve slow ones."""
    chance = np.random.default_rng(seed)
    lines = ["track,frame,x,y"]
    for track, speed in enumerate([*chance.uniform(35, 60, 12), *chance.uniform(10, 20, 12)], 1):
        start, angle = chance.uniform(150, 450, 2), chance.uniform(0, 2 * np.pi)
        for frame in range(60):
            x, y = start + speed * frame / 30 * np.array([np.cos(angle), np.sin(angle)])
            lines.append(f"{track},{frame},{x:.2f},{y:.2f}")
    path.write_text("\n".join(lines))
    return path


def test_a_manager_corrects_signs_searches_retrains_and_promotes(site, page, sign_in, tmp_path):
    api = sign_in("manager", "North", "manager")
    page.goto(f"{site.url}/samples/new/")
    page.set_input_files("#file-input", write_tracks(tmp_path / "first.csv", 0))
    page.get_by_label("Accession number").fill("A-0")
    for name, value in CALIBRATION.items():
        page.locator(f"[name='parameters.{name}']:enabled").fill(str(value))
    page.get_by_role("button", name="Analyse", exact=True).click()
    page.wait_for_url(re.compile("/reports/"))
    first = page.url

    # This lab calls its slow swimmers non-progressive.
    for seed in range(1, 7):
        job = api.finished(
            api.submit(
                "motility", [write_tracks(tmp_path / f"{seed}.csv", seed)], CALIBRATION, subject=f"S{seed}"
            )
        )
        address = f"reports/{job['report']}/"
        findings = api.call("GET", f"{address}findings/")["results"]
        for revision, (machine, label) in enumerate((("a", "a"), ("b", "c")), 1):
            keys = [finding["key"] for finding in findings if finding["label"] == machine]
            api.call(
                "POST",
                f"{address}corrections/",
                json={"revision": revision, "action": "relabel", "label": label, "keys": keys},
            )

    progressive = page.locator(".tile", has_text="Progressive").first.locator(".tile-value")
    expect(progressive).to_contain_text("100")
    page.get_by_role("button", name="Gallery").click()
    page.get_by_label("Show", exact=True).select_option("b")
    page.locator("#findings [data-key]").first.click()
    page.locator("#findings [data-key]").last.click(modifiers=["Shift"])
    expect(page.locator("#selection")).to_contain_text("12 tracks selected")
    page.keyboard.press("3")
    expect(progressive).to_contain_text("50")

    # Another manager gets in first, so the key that signs is refused until the page has shown that.
    report_id = first.split("/")[-2]
    key = api.call("GET", f"reports/{report_id}/findings/")["results"][0]["key"]
    api.call(
        "POST", f"reports/{report_id}/corrections/", json={"revision": 2, "action": "exclude", "keys": [key]}
    )
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("Someone else changed this report")
    expect(progressive).not_to_contain_text("50")
    page.locator("#adding").select_option("d")
    page.locator("#viewer canvas").last.click(position={"x": 30, "y": 30})
    page.get_by_label("Show", exact=True).select_option("d")
    expect(page.locator("#findings [data-key]")).to_contain_text("added")
    page.locator("h1").click()
    page.keyboard.press("a")
    page.wait_for_url(lambda url: "/reports/" in url and url != first)

    page.goto(first)
    expect(page.locator("h1")).to_have_text("A-0 Approved")
    page.locator("summary", has_text="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF report").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")

    page.locator("#findings tbody tr").last.click()
    page.get_by_role("button", name="Find similar").click()
    expect(page.locator(".match").first).to_contain_text("Reviewed label")
    page.locator(".match").first.click()
    expect(page.locator("#selection h2")).to_contain_text("Track")

    page.get_by_role("link", name="Models").click()
    page.get_by_label("Sperm motility").get_by_role("link", name="Train a new model").click()
    page.wait_for_load_state()
    page.get_by_label("Subject code of A-0").fill("S0")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#job")).to_be_visible()
    page.wait_for_url(re.compile(r"/models/[0-9a-f-]{36}/"))
    expect(page.locator("tr", has_text="Labels right")).to_contain_text("Better")
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_role("button", name="Roll back")).to_be_visible()

    job = api.finished(api.submit("motility", [write_tracks(tmp_path / "later.csv", 9)], CALIBRATION))
    labels = [
        finding["label"] for finding in api.call("GET", f"reports/{job['report']}/findings/")["results"]
    ]
    assert sorted(labels) == ["a"] * 12 + ["c"] * 12
