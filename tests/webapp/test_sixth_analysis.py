"""tests/webapp/dots is added as docs/new-analysis.md says: one package, and one line in the registry."""

from pathlib import Path

import webapp


def test_a_new_analysis_gets_upload_report_review_and_search_and_the_site_never_names_it(manager, member):
    assert "Counts dots." in member.page("/samples/new/") and "Cut-off" in member.page("/samples/new/")
    assert member.post("analyses/suggest/", names=["Day 1/DOTS.csv"]) == {"analyses": ["dots"]}
    report, other = member.analyse(subject="A"), member.analyse([(9, 9), (1, 1)], subject="B")
    assert "Large dots" in member.page(f"/reports/{report['id']}/")

    corrected = manager.correct(report, "relabel", ["d0"], label="large")
    assert (report["summary"]["large"]["value"], corrected["summary"]["large"]["value"]) == (25, 50)
    assert manager.decide(corrected)["status"] == "approved"
    assert member.get(f"reports/{report['id']}/pdf/").startswith(b"%PDF")

    nearest = member.get(f"findings/{member.findings(report)[3]['id']}/similar/")["results"][0]
    assert nearest["id"] == member.findings(other)[0]["id"] and nearest["similarity"] > 0.999
    sources = Path(webapp.__file__).parent.rglob("*.py")
    assert not [path for path in sources if "dots" in path.read_text().lower()]
