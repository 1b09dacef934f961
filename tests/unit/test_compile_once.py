"""On a node the sources come in a zip, and compiling them is most of a small cluster's run."""

import json
import subprocess
import sys
import zipfile

import pytest

from lab.sandbox import CHECKOUT

COUNT_COMPILATIONS = """
import collections, importlib, json, sys
archive, name = sys.argv[1:]
sys.path.insert(0, archive)
files = []
sys.addaudithook(lambda event, arguments: files.append(str(arguments[1])) if event == "compile" else None)
importlib.import_module(name)
counts = collections.Counter(files)
ours = [module.__file__ for key, module in sys.modules.items() if "plugins.module_utils._" in key]
print(json.dumps({file.rpartition("module_utils/")[2]: counts[file] for file in ours}))
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("payload") / "payload.zip"
    package = "ansible_collections/hpc/scheduler"
    with zipfile.ZipFile(path, "w") as payload:
        for folder in ("ansible_collections", "ansible_collections/hpc", package, f"{package}/plugins"):
            payload.writestr(f"{folder}/__init__.py", "")
        for kind in ("modules", "module_utils"):
            payload.writestr(f"{package}/plugins/{kind}/__init__.py", "")
            for file in (CHECKOUT / "plugins" / kind).rglob("*.py"):
                payload.write(file, f"{package}/{file.relative_to(CHECKOUT)}")
    return path


@pytest.mark.parametrize("module", sorted(file.stem for file in CHECKOUT.glob("plugins/modules/*.py")))
def test_a_module_compiles_what_it_imports_once(archive, module):
    name = f"ansible_collections.hpc.scheduler.plugins.modules.{module}"
    counts = json.loads(subprocess.check_output([sys.executable, "-c", COUNT_COMPILATIONS, archive, name]))
    del counts["_module.py"], counts["_compile_once.py"]  # these two are found before the importer is replaced
    assert len(counts) > 15
    assert counts == dict.fromkeys(counts, 1)
