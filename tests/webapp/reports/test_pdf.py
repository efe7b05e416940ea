import base64
import dataclasses
import io
import os
import re
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from analysis.core.figures import Figure, Series
from analysis.core.result import Measurement, Picture, QualityWarning, Table
from analysis.vision.overlays import write_picture
from tests.webapp.dots import pipeline
from tests.webapp.dots.declaration import ANALYSIS
from tests.webapp.reports.test_exports import pages_of

KOREAN, THAI, HEBREW, ARABIC = "서울병원", "โรงพยาบาล", "מרפאה", "عيادة"


@pytest.fixture
def summarized_with(monkeypatch):
    summarize = pipeline.summarize
    return lambda **parts: monkeypatch.setattr(
        pipeline, "summarize", lambda *given: summarize(*given).model_copy(update=parts)
    )


def pdf_of(person, report, name="dots"):
    pdf = person.get(f"reports/{report['id']}/pdf/")
    if folder := os.environ.get("COVERSLIP_KEEP_PDFS"):
        Path(folder, f"{name}.pdf").write_bytes(pdf)
    return pdf


def words_of(pdf):
    """For each page, each word with its left, top, right and bottom."""
    pages_of(pdf)
    pages = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=pdf).decode().split("<page ")[1:]
    word = r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>'
    return [[(found[4], *map(float, found[:4])) for found in re.findall(word, page)] for page in pages]


def images_of(pdf, folder):
    subprocess.run(["pdfimages", "-png", "-", folder / "image"], input=pdf, check=True)
    return [np.asarray(Image.open(path).convert("RGB"), int) for path in sorted(folder.glob("image-*"))]


def png(size, colour="red"):
    content = io.BytesIO()
    Image.new("RGB", size, colour).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def test_the_first_page_has_the_letterhead_the_requester_and_the_answer(manager, member, outsider, tmp_path):
    member.post("letterheads/", 403, text="Mine")
    assert "PNG or JPEG" in manager.post("letterheads/", 400, logo=png((9, 9))[:60])["message"]
    assert "6 lines" in manager.post("letterheads/", 400, text="a\n" * 7)["message"]
    manager.post("letterheads/", logo=f"data:image/png;base64,{png((1800, 300))}")
    manager.post("letterheads/", text="1 Quay Street\n\n#Leith *EH6*")
    assert "Quay Street" in manager.page("/letterhead/") and outsider.get("letterheads/")["results"] == []

    signed = manager.decide(member.analyse(requester="Ward 4", parameters={"volume_ml": 1.37}))
    member.patch(f"samples/{signed['sample']}/", requester="Ward 5")
    pdf = pdf_of(member, signed)
    first = pages_of(pdf)[0]
    for expected in (
        "1 Quay Street",
        "#Leith *EH6*",
        "Ward 4",
        "Below the reference limit of 42 %",
        "Signed",
    ):
        assert expected in first
    assert "Volume 1.37 mL Below 1.4 mL" in first
    assert images_of(pdf, tmp_path)[0].shape == (150, 900, 3)
    assert (
        manager.post("letterheads/", logo="")["logo"] == "" and "Quay" in pages_of(pdf_of(member, signed))[0]
    )


def test_the_signature_is_never_alone_on_a_page(manager, summarized_with):
    for count in (35, 40, 45):  # from warnings that leave it room, to some that run on to the second page
        summarized_with(warnings=[QualityWarning(code="a", message="Look again.")] * count)
        pages = pages_of(pdf_of(manager, manager.decide(manager.analyse([(1, count)]))))
        [page] = (page for page in pages if "Signed electronically" in page)
        assert "Large dots 0.0 %" in page.partition("Signed electronically")[2]


def test_long_names_wrap_and_other_scripts_print_in_their_places(manager, summarized_with):
    long = "W1234567" * 8
    header = ["Image", *(f"Measurement {n}" for n in range(16))]
    bars = Series(kind="bars", x=[KOREAN, THAI, HEBREW, ARABIC, long], y=[1, 2, 3, 4, 5])
    summarized_with(
        summary={
            "none": Measurement(title="Density", value=1, headline=True).withheld("It is out of focus.")
        },
        warnings=[
            QualityWarning(code="a", message=f"In {HEBREW} 11 of 22 are dim.", source=f"\u202e{ARABIC}")
        ],
        tables=[
            Table(key="wide", title="Wide", header=header, rows=[[long, *range(1000, 1016)]], headline=True)
        ],
        figures=[Figure(key="names", title="Names", series=[bars], headline=True)],
    )
    details = {
        "name": long * 3,
        "subject": KOREAN,
        "requester": f"{THAI} {ARABIC}",
        "file_name": f"{long}.csv",
    }
    pdf = pdf_of(manager, manager.decide(manager.analyse(accession=long, **details)), "scripts")
    pages, text = words_of(pdf), " ".join(pages_of(pdf))
    assert (
        KOREAN in text and THAI in text and "Withheld It is out of focus." in " ".join(pages_of(pdf, "-raw"))
    )
    assert all(f"1,0{n:02}" in text for n in range(16))
    fonts = subprocess.check_output(["pdffonts", "-"], input=pdf).decode()
    assert "NotoSansCJK" in fonts and "NotoSansThai" in fonts
    for words in pages:
        assert max(right for *_, right, _ in words) < 595 - 45  # A4 less most of its margin, in points
        for (a, *one), (b, *other) in combinations(words, 2):
            across, down = (min(one[i + 2], other[i + 2]) - max(one[i], other[i]) for i in (0, 1))
            assert across < 1 or down < 5, (a, b)
    [line] = (top for word, _, top, *_ in pages[0] if word == "dim.")
    from_the_left = "".join(word for word, _, top, *_ in sorted(pages[0], key=lambda w: w[1]) if top == line)
    assert re.sub(r"\W", "", from_the_left) == f"{ARABIC[::-1]}In{HEBREW[::-1]}11of22aredim"


def test_pictures_follow_the_corrections(manager, monkeypatch, tmp_path):
    extract = pipeline.extract

    def with_pictures(inputs, parameters, context):
        found, backdrop = extract(inputs, parameters, context), np.zeros((200, 250, 3), np.uint8)
        box = np.array([[-0.3, -0.3], [0.3, -0.3], [0.3, 0.3], [-0.3, 0.3]])
        outlines = {key: box + place for key, *place in found.findings.select("key", "x", "y").rows()}
        drawn = {"source": "dots.csv", "title": "All", "outlines": outlines, "style": "filled", "zoom": 50}
        whole = write_picture(context.out, "all.jpg", backdrop, found.findings, ANALYSIS.labels, **drawn)
        each = [Picture(path="all.jpg", title=f"Dot {key}", finding=key) for key in outlines]
        return dataclasses.replace(found, pictures=[whole, *each])

    monkeypatch.setattr(pipeline, "extract", with_pictures)
    report = manager.correct(
        manager.correct(manager.analyse(), "exclude", ["d1"]), "relabel", ["d2"], label="large"
    )
    pdf = pdf_of(manager, report)
    centres = images_of(pdf, tmp_path)[0][125, 75::50]
    assert ["none" if max(rgb) < 20 else "small" if rgb[2] > rgb[0] else "large" for rgb in centres] == [
        "small", "none", "large", "large",
    ]  # fmt: skip
    text = " ".join(pages_of(pdf))
    assert re.findall(r"Dot (d\d): (\w+)", text) == [("d0", "Small"), ("d2", "Large"), ("d3", "Large")]
    assert "Dots: 1 excluded, 1 relabelled" in text
