"""One function for each stage. It raises CalledProcessError to fail, and Unavailable to be skipped."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness import toolchain
from harness.hidden_schedulers import sitecustomize
from lab.roots import cache_directory
from lab.sandbox import CHECKOUT, unavailable_reason

_NOT_COLLECTION = (".*", "__pycache__", "*.tar.gz", "ansible.cfg", "tests", "tools")
_LINTER_SETTINGS = (".ansible-lint", ".ansible-lint-ignore", ".yamllint", "tests/config.yml", "tests/sanity/*")
# Python's switches slow down each run of Ansible, and a scheduler's variables would follow Molecule into its labs.
_NOT_INHERITED = ("PYTHONPATH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", *sitecustomize.VARIABLES)


def _controller_python() -> Path:
    """On an older Python, the locks give the last ansible-core that supports it."""
    try:
        return toolchain.find_python(toolchain.NEWEST_CORE_PYTHONS)
    except toolchain.Unavailable:
        return Path(sys.executable)


@cache
def development_tools() -> Path:
    """Return the bin folder of the locked tools."""
    return toolchain.locked_environment("dev", _controller_python())


def _run(*argv: str | Path, cwd: Path = CHECKOUT, path: Sequence[Path] = (), **variables: str) -> None:
    search = os.pathsep.join(map(str, [*path, development_tools(), os.environ["PATH"]]))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    environment = {**inherited, "PATH": search, "LC_ALL": "C.UTF-8", **variables}
    subprocess.run(argv, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, check=True)


@contextmanager
def _collection_copy(left_out: Sequence[str] = _NOT_COLLECTION) -> Iterator[Path]:
    """Ansible's own tools want a real folder named ansible_collections/hpc/scheduler, and they write into it."""
    with tempfile.TemporaryDirectory(prefix="hpc-lint-") as folder:
        copy = Path(folder, "ansible_collections/hpc/scheduler")
        shutil.copytree(CHECKOUT, copy, symlinks=True, ignore=shutil.ignore_patterns(*left_out))
        for file in (file for pattern in _LINTER_SETTINGS for file in CHECKOUT.glob(pattern)):
            target = copy / file.relative_to(CHECKOUT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)
        yield copy


def _ansible_test_home(core: Path) -> Path:
    """Return a home folder in which ansible-test finds its pip bootstrap, so that it needs only the package index."""
    home = cache_directory() / "ansible-test"
    scripts = home / ".ansible/test/cache"
    scripts.mkdir(parents=True, exist_ok=True)
    source = next(core.parent.glob("lib/*/site-packages/ansible_test/_internal/python_requirements.py"))
    for version in re.findall(r"pip='([\d.]+)'", source.read_text()):
        script = scripts / f"get_pip_{version.replace('.', '_')}.py"
        script.write_text("import ensurepip\nensurepip.bootstrap(default_pip=True)\n")
    return home


def _target(python: Path) -> list[str]:
    version = subprocess.check_output([python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"], text=True)
    return ["--python", version.strip(), "--python-interpreter", str(python)]


def _sanity(core: Path, python: Path, *options: str) -> None:
    with _collection_copy() as copy:
        arguments, home = [*_target(python), *options], str(_ansible_test_home(core))
        _run("ansible-test", "sanity", "--local", *arguments, cwd=copy, path=[core, python.parent], HOME=home)


def _require_lab() -> None:
    if reason := unavailable_reason():
        raise toolchain.Unavailable(reason)


def newest_core() -> None:
    """Check that the other stages use the newest ansible-core, which needs Python 3.13."""
    _run("ansible", "--version")
    toolchain.find_python(toolchain.NEWEST_CORE_PYTHONS)


def ruff() -> None:
    _run("ruff", "check")
    _run("ruff", "format", "--diff")


def mypy() -> None:
    packages = ("ansible_collections.hpc.scheduler.plugins", "benchmarks", "checks")
    _run("mypy", *(f"--package={package}" for package in packages), MYPYPATH=".collections:tests:tools")


def ansible_lint() -> None:
    with _collection_copy() as copy:
        _run("ansible-lint", cwd=copy, ANSIBLE_COLLECTIONS_PATH=str(copy.parents[2]))


def sanity() -> None:
    _sanity(development_tools(), development_tools() / "python", "--skip-test=pylint")


def sanity_pylint() -> None:
    core = toolchain.locked_environment("pylint", _controller_python())
    _sanity(core, core / "python", "--test=pylint")


def sanity_oldest() -> None:
    _sanity(toolchain.oldest_core(), toolchain.oldest_node_python(), "--test=compile", "--test=import")


def manual() -> None:
    """Lint the plugins' documentation and its links, and check that CHANGELOG.md is what changelog.yaml gives."""
    tools = [toolchain.publishing_tools()]
    with _collection_copy() as copy:
        options = ("--plugin-docs", "--disallow-unknown-collection-refs", "--skip-rstcheck")
        _run("antsibull-docs", "lint-collection-docs", *options, ".", cwd=copy, path=tools)
        _run("antsibull-changelog", "lint-changelog-yaml", "--strict", "changelogs/changelog.yaml", path=tools)
        _run("antsibull-changelog", "generate", cwd=copy, path=tools)
        _run("diff", "--unified", CHECKOUT / "CHANGELOG.md", copy / "CHANGELOG.md")


def galaxy() -> None:
    """Import the built archive as Ansible Galaxy would. The importer only logs most faults, so its log is judged."""
    tools = [toolchain.publishing_tools()]
    with _collection_copy() as copy:
        folder, settings = copy.parent, copy.parent / "importer.cfg"
        # The importer requires a repository, and the project has no public address. Only the copy gets one.
        with (copy / "galaxy.yml").open("a") as metadata:
            metadata.write("repository: https://repository.invalid\n")
        _run("ansible-galaxy", "collection", "build", "--output-path", folder, cwd=copy, path=tools)
        # The stage ansible-lint is stricter than the importer's own run of it.
        settings.write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\nCHECK_REQUIRED_TAGS = True\n")
        importing = "python -m galaxy_importer.main *.tar.gz 2>&1 | tee log && ! grep -E 'WARN|ERROR' log"
        _run("bash", "-o", "pipefail", "-c", importing, cwd=folder, path=tools, GALAXY_IMPORTER_CONFIG=str(settings))


def unit() -> None:
    _run("pytest", "--quiet", "--numprocesses=auto", "--maxprocesses=4", "--maxschedchunk=2", "tests/unit")


def integration() -> None:
    _run("pytest", "--quiet", "--numprocesses=auto", "--maxprocesses=4", "--maxschedchunk=1", "tests/integration")


def units() -> None:
    """Some of the plugins' tests again, through ansible-test, which loads each kind of plugin its own way."""
    tests = CHECKOUT / "tests/unit/plugins"
    kinds = [folder for folder in tests.glob("[a-z]*/") if folder.name != "module_utils"]
    folders = [f"{folder.relative_to(CHECKOUT)}/" for folder in (*kinds, tests / "module_utils/_module")]
    with _collection_copy(left_out=(".*", "__pycache__")) as copy:
        options = ("--local", "--num-workers=2", *_target(development_tools() / "python"))
        _run("ansible-test", "units", *options, *folders, cwd=copy)


def live() -> None:
    _require_lab()
    # These tests mostly wait for daemons, so four at once suit two cores too.
    _run("pytest", "--quiet", "--numprocesses=4", "--dist=loadgroup", "tests/live")


def molecule() -> None:
    scenarios = sorted(file.parent.name for file in CHECKOUT.glob("extensions/molecule/*/molecule.yml"))
    print("Scenarios:", ", ".join(scenarios) or "none")
    for scenario in scenarios:
        _require_lab()
        _run("molecule", "test", "-s", scenario, ANSIBLE_COLLECTIONS_PATH=str(CHECKOUT / ".collections"))


LINTERS: dict[str, Callable[[], None]] = {
    "newest-core": newest_core,
    "ruff": ruff,
    "mypy": mypy,
    "ansible-lint": ansible_lint,
    "sanity": sanity,
    "sanity-pylint": sanity_pylint,
    "sanity-3.6": sanity_oldest,
    "manual": manual,
    "galaxy": galaxy,
}
TESTS: dict[str, Callable[[], None]] = {
    "unit": unit,
    "integration": integration,
    "ansible-units": units,
    "live": live,
    "molecule": molecule,
}
STAGES = {**LINTERS, **TESTS}
QUICK = ("ruff", "mypy", "unit")
