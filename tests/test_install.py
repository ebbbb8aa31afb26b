"""Installs a copy of the project as users do, with pip and the package index, far from this checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
JUNK = (".venv/lib/a.py", "examples/frameworks/node/node_modules/a/index.js", ".env", "my-traces.jsonl")
ENV = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}

pytestmark = [
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout"),
    pytest.mark.xdist_group("install"),  # so that one worker builds, once
]


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A repository of the working tree in source/, and its wheel, its sdist and all they need in dist/."""
    folder = tmp_path_factory.mktemp("built")
    source = folder / "source"
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    author = ("-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Copy"]):
        run("git", *step, cwd=source)
    for name in JUNK:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    run(sys.executable, "-m", "hatchling", "build", "-d", folder / "dist", cwd=source)
    run(*PIP, "download", "-d", "dist", *folder.glob("dist/*.whl"), "hatchling", cwd=folder)
    return folder


def install(built, kind, folder, *venv_flags):
    target = {
        "wheel": next(built.glob("dist/tracelint_muteval-*.whl")),
        "sdist": next(built.glob("dist/tracelint_muteval-*.tar.gz")),
        "git": f"git+{(built / 'source').as_uri()}",
    }[kind]
    run(sys.executable, "-m", "venv", *venv_flags, "env", cwd=folder)
    offline = ("--no-compile", "--no-index", "--find-links", built / "dist")
    run(*PIP, "--python", "env", "install", *offline, target, cwd=folder)
    return folder / "env" / "bin"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix != ".pyc"}


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_install_is_whole_and_runs_the_demo(kind, built, tmp_path):
    bin = install(built, kind, tmp_path, "--without-pip")
    [site] = tmp_path.glob("env/lib/python*/site-packages")
    for written, installed in (("tracelint",) * 2, ("muteval",) * 2, ("rules", "tracelint/_rules")):
        assert not files_in(built / "source" / written) - files_in(site / installed)

    demo = shutil.copytree(ROOT / "examples" / "payments", tmp_path / "demo")
    assert "killed by false-success" in run(bin / "python", "demo.py", cwd=demo).stdout
    found = run(bin / "tracelint", "check", "declined.jsonl", "--tools", "contracts.yaml", cwd=demo, status=1)
    assert "error[false-success]" in found.stdout


def test_the_base_runs_a_suite_and_says_how_to_add_an_extra(built, tmp_path):
    bin = install(built, "wheel", tmp_path)
    for command in (["init"], ["record"], ["run", "--sample", "6"]):
        run(bin / "muteval", *command, cwd=tmp_path)

    capture = (bin / "tracelint", "capture", "true")
    advice = run(*capture, cwd=tmp_path, status=2).stderr.partition("add it with: ")[2]
    run(*shlex.split(advice), cwd=tmp_path)
    assert "no span arrived" in run(*capture, cwd=tmp_path, status=2).stderr


def test_the_sdist_holds_no_junk(built):
    with tarfile.open(next(built.glob("dist/tracelint_muteval-*.tar.gz"))) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert "examples/payments/demo.py" in names
    assert not names & set(JUNK)
