"""Importing this halves the time that a node spends compiling the rest of this folder.

Ansible ships the sources in a zip, and zipimport compiles each file twice: the first time only to learn its name.
"""

import os
import sys
import zipimport

_FOLDER = os.path.dirname(__file__)


class _Importer(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        stem = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(stem, "__init__.py") if self.is_package(fullname) else f"{stem}.py"


def _importer_for(path: str) -> _Importer:
    if not path.startswith(_FOLDER):
        raise ImportError(path)  # the next hook is asked
    return _Importer(path)


if isinstance(sys.path_importer_cache.get(_FOLDER), zipimport.zipimporter):
    sys.path_importer_cache[_FOLDER] = _Importer(_FOLDER)
    sys.path_hooks.insert(0, _importer_for)
