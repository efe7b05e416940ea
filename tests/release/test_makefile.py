"""`make install`, with a pip that only notes what it is asked for."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def install(folder, *, has_gpu, cpu_build_is_in):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "package-lock.json"):
        shutil.copy(ROOT / name, folder)
    scripts = dict.fromkeys(("python", "coverslip", "npm"), "true") | {
        "nvidia-smi": "echo GPU 0" if has_gpu else "false",
        "pip": f'echo "$*" >> asked; case "$*" in {cpu_build_is_in}) ;; *+cpu*) exit 1;; esac',
    }
    (programs := folder / ".venv/bin").mkdir(parents=True)
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    environment = {"PATH": f"{programs}:{os.environ['PATH']}"}
    subprocess.run(["make", "install"], cwd=folder, env=environment, check=True, capture_output=True)
    return (folder / "asked").read_text().splitlines()


@pytest.mark.parametrize(("source", "tries"), [("*", 1), ("*--index-url*", 2)])
def test_without_a_gpu_the_cpu_build_of_torch_comes_first(tmp_path, source, tries):
    *before, last = install(tmp_path, has_gpu=False, cpu_build_is_in=source)
    assert len(before) == tries and all("+cpu" in line for line in before) and "[train,dev]" in last


def test_where_no_cpu_build_can_be_had_training_is_left_out(tmp_path):
    assert install(tmp_path, has_gpu=False, cpu_build_is_in="nowhere")[-1].endswith(".[dev]")


def test_with_a_gpu_pip_chooses(tmp_path):
    [asked] = install(tmp_path, has_gpu=True, cpu_build_is_in="*")
    assert "[train,dev]" in asked
