"""Makes `released.tar.xz` from synthetic samples. It runs under the release, and imports the release's names:

    git worktree add ../released 2c04ed9
    PYTHONPATH=../released python tests/release/make_data.py

The archive holds `backup/`, a model folder for each analysis in `models/`, and `answers.json`, which is what
the release's API and PDFs said of each report. `starters.json` names the files that were left out because
the release's own commit has them.
"""
# ruff: noqa: I001  (the order would follow which of these modules still exist)

import hashlib
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from pydantic import validate_call
from pydantic_core import to_jsonable_python

from analysis.behavior import demo as behavior
from analysis.behavior.synthetic import shoal, tank
from analysis.core.registry import analyses
from analysis.histology.demo import render
from analysis.io.nifti import write_nifti
from analysis.learn.examples import Examples
from analysis.learn.head_fitting import fit_head
from analysis.localization.synthetic.scenes import draw_field
from analysis.motility import demo as motility
from analysis.motility.synthetic.swimmers import Swimmer
from analysis.prostate.phantom import Phantom
from analysis.report import text
from analysis.run import pipeline
from analysis.run.tasks import TASKS
from webapp.local.installation import Installation
from webapp.local.launcher import connected
from webapp.local.programs import server_programs

ARCHIVE = Path(__file__).with_name("released.tar.xz")
SCOPE = {"um_per_px": 0.5, "fps": 50}
COLOURS = {"nucleus": "blue", "protein": "green", "tubules": "red", "er": "yellow"}
PATTERNS = {"1": "nuclear_membrane", "17": "vesicles"}


def semen_video(folder, seed):
    motility.SECONDS = 2
    return motility.generate(folder, seed)


def semen_tracks(folder, seed):
    rng = np.random.default_rng(seed)
    paths = [
        Swimmer.of_grade(grade, rng, np.array([60.0 + 45 * n, 60]), 2).path(np.arange(100) / 50)
        for n, grade in enumerate("aaaabbbbcccc")
    ]
    rows = [(n, frame, *(place / 0.5)) for n, path in enumerate(paths) for frame, place in enumerate(path)]
    table = pl.DataFrame(rows, ["track", "frame", "x", "y"], orient="row")
    table.write_csv(folder / "tracks.csv", float_precision=2)
    return SCOPE


def tissue(folder, seed):
    rgb, nuclei = render(seed, (192, 192))
    cv2.imwrite(folder / "tissue.jpg", rgb[..., ::-1])
    points = "".join(f"{nucleus[0]} {nucleus[1]} other\n" for nucleus in nuclei)
    folder.with_suffix(".txt").write_text(points)
    return {"um_per_px": 0.5}


def cells(folder, seed):
    pattern = list(PATTERNS.values())[seed % 2]
    for role, plane in draw_field([[pattern]] * 4, 2, seed).planes.items():
        cv2.imwrite(folder / f"field-{seed}_{COLOURS[role]}.png", (plane / 16).astype(np.uint8) * 2)
    return {}


def mri(folder, seed):
    x, z = np.random.default_rng(seed).uniform((-14, -5), (14, 5))
    images = Phantom(seed, ((x, 10, z),) if seed % 2 else ()).images((1400,), pixel_mm=1.9)
    for name, key in (("t2", "t2"), ("adc", "adc"), ("dwi", "b1400")):
        images[key].data[:] = (images[key].data / 4).round() * 4  # so that it compresses
        write_nifti(images[key], folder / f"{name}.nii.gz")
    return {"psa": 7.5}


def shoal_video(folder, seed):
    behavior.SECONDS, behavior.ANIMALS = 5, 3
    return behavior.generate(folder, seed)


def shoal_tracks(folder, seed):
    centres = shoal(3, 1200, 500, seed, pull=0.15)[0]
    frames, animals = np.indices(centres.shape[:2]).reshape(2, -1)
    places = {"x": centres[..., 0].ravel(), "y": centres[..., 1].ravel()}
    pl.DataFrame({"animal": animals, "frame": frames, **places}).write_csv(folder / "tracks.csv")
    pl.DataFrame(tank(500), ["x", "y"], orient="row").write_csv(folder / "arena.csv")
    return {"fps": 30}


SAMPLES = {
    "motility": semen_video,
    "histology": tissue,
    "localization": cells,
    "prostate": mri,
    "behavior": shoal_video,
}


def made(scratch, draw, seed):
    folder = scratch / f"{draw.__name__}-{seed}"
    folder.mkdir(exist_ok=True)
    return folder, draw(folder, seed)


def train_models(scratch, out):
    """Each as `coverslip train` writes it, and with a head on top as the site would fit it."""

    def folders(draw, count):
        return [made(scratch, draw, seed)[0].name for seed in range(count)]

    (scratch / "train").mkdir(exist_ok=True)
    for seed in range(6):
        cells(scratch / "train", seed)
    manifests = {
        "motility": (["file", *(f"{name}/tracks.csv" for name in folders(semen_tracks, 2))], SCOPE),
        "histology": (
            ["image,points", *(f"{name}/tissue.jpg,{name}.txt" for name in folders(tissue, 3))],
            {"um_per_px": 0.5, "steps": 1},
        ),
        "localization": (
            ["ID,Label", *(f"field-{n},{list(PATTERNS)[n % 2]}" for n in range(6))],
            {"epochs": 1, "folds": 2, "scored_folds": 1, "cleaning": "none"},
        ),
        "prostate": (
            ["subject;files;outcome;x;y;z"]
            + [
                f"{name};{name};" + ("ISUP 3;;;" if n % 2 else "benign;12;10;0")
                for n, name in enumerate(folders(mri, 8))
            ],
            {"folds": 2, "repeats": 1, "lesion_epochs": 4, "resnet_epochs": 0},
        ),
        "behavior": (
            ["file,arena", *(f"{name}/tracks.csv,{name}/arena.csv" for name in folders(shoal_tracks, 1))],
            {"fps": 30, "effort": 0.01, "clusters": 3},
        ),
    }
    for name, analysis in analyses().items():
        model, (rows, values) = out / name, manifests[name]
        (scratch / "train.csv").write_text("\n".join(rows))
        pipeline.train(analysis, scratch / "train.csv", model, values)
        if name == "histology":  # 3.6 MB, and one step away from the starter's
            shutil.copy(analysis.starter_model / "network.onnx", model)
        folder, values = made(scratch, SAMPLES[name], 1)
        result = pipeline.analyze(analysis, [folder], scratch / f"result-{name}", values, model=model)
        add_head(model, np.load(scratch / f"result-{name}/findings/features.npy"), result.labels[:2])


def add_head(model, features, labels):
    rows = np.arange(60)
    taught, subjects = np.array([label.value for label in labels])[rows % 2], (rows % 6).astype(str)
    noisy = features[rows % len(features)] + np.random.default_rng(0).normal(0, 0.01, (60, features.shape[1]))
    examples = Examples(noisy, taught, taught, np.full(60, ""), subjects, subjects, np.ones(60, bool))
    fit_head(examples, sorted(set(taught.tolist())), [], 0.2, lambda step, head: None)[0].save(model)


class Manager:
    def __init__(self, clinic, scratch):
        from rest_framework.test import APIClient

        from webapp.accounts import people, tokens

        name = clinic.lower()
        user = people.add_person(name, people.clinic_named(clinic, None), "manager", None)[0].user
        self.token = tokens.create_token(user, "Tests", None)[1]
        self.api = APIClient(HTTP_AUTHORIZATION=f"Bearer {self.token}", HTTP_HOST="localhost")
        self.scratch = scratch

    def call(self, method, path, format="json", /, **body):
        from webapp.jobs.models import Job
        from webapp.jobs.run import run_first
        from webapp.samples import litter

        response = getattr(self.api, method)(f"/api/v1/{path}", body, format=format)
        assert response.status_code < 300, response.content
        while run_first(Job.objects.order_by("queued_at"), "worker"):
            pass
        litter.clear()
        assert not Job.objects.filter(state="failed"), list(Job.objects.values_list("error"))
        return response.json() if response.content else None

    def analyse(self, analysis, draw, seed, **details):
        folder, values = made(self.scratch, draw, seed)
        files = [path.open("rb") for path in sorted(folder.iterdir())]
        details |= {"analysis": analysis, "parameters": json.dumps(values), "subject": folder.name}
        job = self.call("post", "samples/", "multipart", files=files, **details)["job"]
        return self.call("get", f"reports/{self.call('get', f'jobs/{job}/')['report']}/")

    def findings(self, report):
        return self.call("get", f"reports/{report['id']}/findings/", limit=1000)["results"]

    def step(self, report, path, **body):
        return self.call("post", f"reports/{report['id']}/{path}/", revision=report["revision"], **body)

    def train(self, analysis, reports, **options):
        """Promotes the model, and deletes its samples to keep the backup small."""
        job = self.call("post", "trainings/", analysis=analysis, **options)["job"]
        model = self.call("get", f"jobs/{job}/")["output"]["model"]
        for report in reports:
            self.call("delete", f"samples/{report['sample']}/")
        self.call("post", f"models/{model}/promote/")

    def answers(self):
        reports = [self.call("get", f"reports/{r['id']}/") for r in self.call("get", "reports/")["results"]]
        return {
            "token": self.token,
            "reports": [
                {
                    "report": report,
                    "findings": self.findings(report),
                    "printed": [
                        text.with_unit(m["value"], m["digits"], m["unit"]) for m in report["summary"].values()
                    ],
                }
                for report in reports
            ],
        }


def use_starters(north):
    """A corrected and signed report of each analysis, a draft over one of them, and a rejected one."""
    for name, analysis in analyses().items():
        report = north.analyse(name, SAMPLES[name], 1, accession=f"N-{name}", group="control")
        first, *others = north.findings(report)
        label = next(label.value for label in analysis.labels if label.value != first["label"])
        report = north.step(report, "corrections", action="relabel", keys=[first["key"]], label=label)
        if others:
            report = north.step(report, "corrections", action="exclude", keys=[others[-1]["key"]])
        place = {part: first[part] for part in ("source", "x", "y", "frame")}
        report = north.step(report, "corrections", action="add", label=label, place=place)
        north.step(report, "comments", text="Read and corrected.")
        report = north.step(report, "approve")
        if name == "histology":
            north.step(report, "corrections", action="confirm", keys=[others[0]["key"]])
    north.step(north.analyse("motility", semen_tracks, 9), "reject", reason="Too few cells")
    north.call("post", "presets/", analysis="motility", name="Bench microscope", parameters=SCOPE)


def use_own_models(south):
    reports = [south.analyse("motility", semen_tracks, seed) for seed in range(7)]
    for report in reports:
        south.step(report, "corrections", action="confirm", keys=[f["key"] for f in south.findings(report)])
    south.train("motility", reports)
    south.step(south.analyse("motility", semen_tracks, 7, accession="S-head"), "approve")

    reports = [south.analyse("localization", cells, n, outcome=("Ring", "Dots")[n % 2]) for n in range(8)]
    south.train("localization", reports, method="full", parameters={"epochs": 2, "cleaning": "none"})
    south.analyse("localization", cells, 8, accession="S-full")


def fill_site(scratch, out):
    os.environ["COVERSLIP_SECRET_KEY"] = "The-key-of-this-synthetic-data-which-is-for-tests-alone"
    os.environ["COVERSLIP_TIME_ZONE"] = "UTC"
    with connected(Installation(scratch / "data", demo=False), print):
        from webapp.jobs import run
        from webapp.operations.backups import back_up

        run.run_task = lambda task, arguments, scratch, limits, watch: to_jsonable_python(
            validate_call(TASKS[task])(watch, **arguments)
        )
        north, south = Manager("North", scratch), Manager("South", scratch)
        use_starters(north)
        use_own_models(south)
        (out / "answers.json").write_text(json.dumps({"north": north.answers(), "south": south.answers()}))
        (out / "backup").mkdir()
        back_up(out / "backup", server_programs(print))


def pack(out):
    def digest(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    starters = {
        digest(path): f"analysis/{name}/starter/{path.name}"
        for name, analysis in analyses().items()
        for path in analysis.starter_model.iterdir()
    }
    copies = {path: starters.get(digest(path)) for path in out.rglob("*") if path.is_file()}
    left_out = {path.relative_to(out).as_posix(): starter for path, starter in copies.items() if starter}
    (out / "starters.json").write_text(json.dumps(left_out))

    def anonymous(entry):
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
        return entry

    with tarfile.open(ARCHIVE.with_suffix(""), "w") as archive:
        for path in sorted(out.rglob("*"), key=lambda path: path.name):
            if path.is_file() and not copies.get(path):
                archive.add(path, path.relative_to(out), filter=anonymous)
    subprocess.run(["xz", "--force", "-9", ARCHIVE.with_suffix("")], check=True)


def main():
    # The real one holds a copy of the charting library.
    pipeline.write_report = lambda folder, *_: (folder / "report.html").write_text("<title>Report</title>")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as out:
        train_models(Path(scratch), Path(out) / "models")
        fill_site(Path(scratch), Path(out))
        pack(Path(out))


if __name__ == "__main__":
    main()
