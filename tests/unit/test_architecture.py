"""The walls between the layers of plugins/module_utils. docs/contributing.md explains them."""

import ast
import graphlib
import re

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import BACKENDS
from lab.sandbox import CHECKOUT

ROOT = CHECKOUT / "plugins/module_utils"
PACKAGE = "ansible_collections.hpc.scheduler.plugins.module_utils"
LAYERS = ("_model", "_transport", "_contract", "_hardware", "_schedulers", "_summary", "_health", "_collect", "_module")
READERS_AND_SOURCES = ("_transport", "_contract.readers", "_contract.commands", "_contract.asking")
REGISTRIES = ("registry", "reading_registry", "acting_registry")
BARRED = {
    "_model": ("os", "io", "subprocess", "socket"),
    "_summary": (*READERS_AND_SOURCES, "_schedulers"),
    "_health": READERS_AND_SOURCES,
    "_hardware": ("_contract.readers", "_transport.live", "_transport.recorder", "_transport.replay"),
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


def circle_in(sources):
    """Late imports count too."""
    try:
        graphlib.TopologicalSorter({name: set(imports_of(source)) for name, source in sources.items()}).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_no_files_import_each_other_in_a_circle():
    assert circle_in(SOURCES) is None
    reaching_back = f"def late():\n    from {PACKAGE}._schedulers.slurm import entry"
    assert circle_in({**SOURCES, "_schedulers.slurm.host": reaching_back})


def test_only_a_whole_scheduler_or_backend_is_imported_late():
    late = {name for name, source in SOURCES.items() if re.search(rf"(?m)^ +from {PACKAGE}", source)}
    assert {name.rpartition(".")[2] for name in late} <= {"entry", "reading", "parts", "installation"}


def single_names(source):
    """What is imported from the collection, but is no file of it."""
    return [name for name in imports_of(source) if name.partition(".")[0] in LAYERS and name not in SOURCES]


def test_files_import_whole_files():
    """On every run, Ansible searches the disk for each imported name as if it were a file."""
    assert {name: found for name, source in SOURCES.items() if (found := single_names(source))} == {}
    assert single_names(f"from {PACKAGE}._model.records import Job") == ["_model.records.Job"]


def test_only_the_modules_that_act_import_operators():
    """Ansible packs every file that a module imports, so the modules that only read would get slower."""
    acting = re.compile(r"\.(operator|acting_registry|actions|drainer|downtime|canary\w*|node_state|maintenance\w*)\b")
    importers = {name for name, source in SOURCES.items() if any(map(acting.search, imports_of(source)))}
    assert {"_collect.canary", "_collect.node_state"} <= importers
    assert [name for name in importers if not acting.search(name)] == []


def test_host_info_carries_no_code_for_listings():
    carried, due = set(), {"_module.host", "_module.runner"}
    while due:
        carried |= due
        due = {each for name in due for each in imports_of(SOURCES[name]) if each in SOURCES} - carried
    assert "_schedulers.slurm.host" in carried
    assert [name for name in carried if re.search(r"_summary|\.(reader|accounting|squeue|why|web)$", name)] == []


def names_in(source):
    """A message may tell users to set a backend, but no neutral code may ask which one it has."""
    texts = {node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)}
    return [
        *SCHEDULER_NAMES.findall(source),
        *texts.intersection(BACKENDS),
        *re.findall(r"\bis_(?:rest|cli)\b", source),
    ]


def test_neutral_code_names_no_scheduler_and_no_backend():
    neutral = {name: source for name, source in SOURCES.items() if not name.startswith("_schedulers")}
    for folder in ("action", "filter", "plugin_utils"):
        neutral.update({str(file): file.read_text() for file in (ROOT.parent / folder).rglob("*.py")})
    assert {name: found for name, source in neutral.items() if (found := names_in(source))} == {}
    assert names_in('backend == "rest"') and names_in("# as on Slurm")


def test_no_code_reads_what_is_only_for_users():
    """`native` goes into results unread. A query's `native` holds the user's options."""
    reading = re.compile(r"(?<!query)\.native(\[|\.get)")
    assert [name for name, source in SOURCES.items() if reading.search(source)] == []


@pytest.mark.parametrize("package", sorted((ROOT / "_schedulers").glob("[a-z]*/")), ids=lambda path: path.name)
def test_every_scheduler_has_the_files_that_the_guide_lists(package):
    table = (
        (CHECKOUT / "docs/contributing.md").read_text().partition("| File | What is in it |")[2].partition("\n\n")[0]
    )
    listed = set(re.findall(r"(?m)^\| `([\w.]+)/?` \|", table))
    assert len(listed) > 10 and listed <= {path.name for path in package.iterdir()}
