"""The walls between the layers of plugins/module_utils. docs/contributing.md explains them."""

import ast
import graphlib
import re

import pytest

from lab.sandbox import CHECKOUT

ROOT = CHECKOUT / "plugins/module_utils"
PACKAGE = "ansible_collections.hpc.scheduler.plugins.module_utils"
LAYERS = ("_model", "_transport", "_contract", "_schedulers", "_summary", "_health", "_collect", "_module")
READERS_AND_SOURCES = ("_transport", "_contract.readers", "_contract.commands", "_contract.asking")
REGISTRIES = ("registry", "operators", "job_histories", "explainers", "usage_readers")
BARRED = {
    "_model": ("os", "io", "subprocess", "socket"),
    "_summary": (*READERS_AND_SOURCES, "_schedulers"),
    "_health": READERS_AND_SOURCES,
    "_schedulers": ("_transport.live", "_transport.recorder", "_transport.recording_folder", "_transport.replay"),
}
SCHEDULER_NAMES = re.compile(r"(?i)slurm|grid ?engine|torque|pbs|qmaster|vnode|MaxJobCount|\bRPC|sge_|qstat|squeue")


def name_of(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts)


def imports_of(source):
    """Also those inside functions. The collection's own are named from module_utils on."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix(f"{PACKAGE}.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (f"{module}.{alias.name}".removeprefix(f"{PACKAGE}.") for alias in node.names)


def is_wrong(importer, imported):
    own, other = importer.split("."), imported.split(".")
    if imported.startswith((".", "ansible_collections")):
        return True
    if any(f"{imported}.".startswith(f"{barred}.") for barred in BARRED.get(own[0], ())):
        return True
    if other[0] == "ansible":
        return own[0] != "_module" and (importer, imported) != ("_transport.web", "ansible.module_utils.urls")
    if other[0] == "_schedulers" and other[1] not in REGISTRIES:  # a scheduler's package is its own affair
        is_shared = own[0] == "_schedulers" and other[1] in ("values", "munge")
        return own[:2] not in (other[:2], *(["_schedulers", name] for name in REGISTRIES)) and not is_shared
    return other[0] in LAYERS and LAYERS.index(other[0]) > LAYERS.index(own[0])


SOURCES = {name_of(file): file.read_text() for file in ROOT.rglob("*.py")}


def test_every_file_is_in_a_layer():
    assert {name.partition(".")[0] for name in SOURCES} == set(LAYERS)


def test_imports_go_one_way():
    assert [
        (name, each) for name, source in SOURCES.items() for each in imports_of(source) if is_wrong(name, each)
    ] == []


@pytest.mark.parametrize(
    ("importer", "line"),
    [
        ("_model.records", f"from {PACKAGE}._transport.replies import Call"),
        ("_schedulers.pbs.reader", f"def late():\n    from {PACKAGE}._summary import nodes"),
        ("_schedulers.pbs.reader", f"from {PACKAGE}._schedulers.slurm.formats import fields"),
        ("_schedulers.pbs.reader", f"from {PACKAGE}._transport.replay import Replay"),
        ("_summary.jobs", f"import {PACKAGE}._contract.readers"),
        ("_collect.sessions", "from ansible.module_utils.basic import AnsibleModule"),
        ("_collect.sessions", "from . import snapshot"),
    ],
)
def test_an_import_that_goes_the_wrong_way_is_caught(importer, line):
    assert any(is_wrong(importer, each) for each in imports_of(line))


def test_no_files_import_each_other_in_a_circle():
    """Only an entry reaches back into its package, late and on purpose."""

    graph = {
        name: set(imports_of(source)) & set(SOURCES) for name, source in SOURCES.items() if not name.endswith(".entry")
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)


def single_names(source):
    """What is imported from the collection, but is no file of it."""
    return [name for name in imports_of(source) if name.partition(".")[0] in LAYERS and name not in SOURCES]


def test_files_import_whole_files():
    """On every run, Ansible searches the disk for each imported name as if it were a file."""
    assert {name: found for name, source in SOURCES.items() if (found := single_names(source))} == {}
    assert single_names(f"from {PACKAGE}._model.records import Job") == ["_model.records.Job"]


def test_only_the_modules_that_act_import_operators():
    """Ansible packs every file that a module imports, so the modules that only read would get slower."""
    acting = re.compile(r"\.(operators?|actions|drainer|canary|node_state|maintenance\w*)\b")
    importers = {name for name, source in SOURCES.items() if any(map(acting.search, imports_of(source)))}
    assert {"_collect.canary", "_collect.node_state"} <= importers
    assert [name for name in importers if not acting.search(name)] == []


def test_neutral_code_names_no_scheduler():
    neutral = {name: source for name, source in SOURCES.items() if not name.startswith("_schedulers")}
    assert {name: found for name, source in neutral.items() if (found := SCHEDULER_NAMES.findall(source))} == {}


@pytest.mark.parametrize("package", sorted((ROOT / "_schedulers").glob("[a-z]*/")), ids=lambda path: path.name)
def test_every_scheduler_has_the_same_rooms(package):
    assert {"entry.py", "reader.py", "checks.py", "saved_files.py", "formats"} <= {
        path.name for path in package.iterdir()
    }
