# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that modules share: their argument specs, and their values as types."""

from typing import Any, Dict, List, Mapping, Sequence

from ansible.module_utils.basic import env_fallback

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import recording_folder

Params = Mapping[str, Any]  # a module's options as Ansible hands them over. They go no further than this package
Spec = Dict[str, records.Data]

_MOST_MOUNTS = 50


def string_list_option(**more: Any) -> records.Data:
    return {"type": "list", "elements": "str", **more}


def backend_spec() -> Spec:
    """The backend itself looks for the address and the token in the environment, and only when it is asked for.

    A token that came through `fallback` would be masked in every result, whichever backend gave it.
    """
    spec: Spec = {
        "backend": {"type": "str", "default": "auto", "choices": ["auto", *registry.BACKENDS]},
        "rest_url": {"type": "str"},
        "rest_token": {"type": "str", "no_log": True},
        "rest_user": {"type": "str"},
        "validate_certs": {"type": "bool", "default": True},
        "ca_path": {"type": "path"},
        "rest_max_jobs": {"type": "int", "default": entry.ApiOptions().max_jobs},
    }
    for backend in registry.BACKENDS.values():
        for name, variable in backend.variables.items():
            spec[name]["fallback"] = (env_fallback, [variable])
    return spec


def source_spec(timeout: int) -> Spec:
    return {
        "scheduler": {"type": "str", "default": "auto", "choices": ["auto", *registry.SCHEDULERS]},
        **backend_spec(),
        "bin_path": {"type": "list", "elements": "path"},
        "timeout": {"type": "float", "default": timeout},
        "record": {"type": "path"},
        "replay": {"type": "path"},
    }


def _api_options(params: Params) -> entry.ApiOptions:
    max_jobs = entry.ApiOptions().max_jobs if params["rest_max_jobs"] is None else params["rest_max_jobs"]
    if max_jobs < 0:
        raise errors.InputError(f"`rest_max_jobs` is {max_jobs}. Give a number of jobs, or 0 for no limit.")
    return entry.ApiOptions(
        url=params["rest_url"] or "",
        token=params["rest_token"] or "",
        user=params["rest_user"] or "",
        validate_certs=params["validate_certs"] is not False,
        ca_path=params["ca_path"] or None,
        max_jobs=max_jobs,
    )


def source_options(params: Params) -> connections.SourceOptions:
    if not 0 < params["timeout"] <= 86400:
        raise errors.InputError(f"`timeout` is {params['timeout']:g}. Give seconds, above 0 and up to 86400.")
    if params.get("record"):
        recording_folder.require_empty(params["record"])
    return connections.SourceOptions(
        scheduler=params["scheduler"],
        backend=params["backend"],
        bin_path=params["bin_path"] or (),
        timeout=params["timeout"],
        record=params.get("record"),
        replay=params.get("replay"),
        api=_api_options(params),
    )


def row_limit(params: Params, name: str) -> int:
    if params[name] < 0:
        raise errors.InputError(f"`{name}` is {params[name]}. Give a number of rows, or 0 for all.")
    return int(params[name])


def stripped_items(params: Params, name: str) -> List[str]:
    """Ansible splits `a, b` on the comma and keeps the space."""
    items = [item.replace("\ufeff", "").strip() for item in params.get(name) or () if item is not None]
    if len(items) < len(params.get(name) or ()) or any("\0" in item for item in items) or (items and not any(items)):
        raise errors.InputError(f"`{name}` holds an empty value or a NUL character. Remove it.")
    return list(filter(None, items))


def filter_items(params: Params, name: str) -> List[str]:
    """A list that a play has worked out may be empty, and must not select everything then."""
    if params.get(name) in ([], ""):
        raise errors.InputError(f"`{name}` is an empty list. Leave it out to select everything, or skip the task.")
    return stripped_items(params, name)


def require_one_window(params: Params) -> None:
    for name in ("start_time", "end_time"):
        if params[name] and params["period"]:
            raise errors.InputError(f"`period` and `{name}` both set the window. Remove one of them.")


def mount_points(paths: Sequence[str], what: str) -> List[str]:
    if len(paths) > _MOST_MOUNTS:
        raise errors.InputError(f"{what} has {len(paths)} paths, and the limit is {_MOST_MOUNTS}. Name fewer.")
    for path in paths:
        if not path.startswith("/") or "\0" in path:
            raise errors.InputError(
                f"{what} has {errors.excerpt(path)}, which is not a full path. Give one like /home."
            )
    return list(dict.fromkeys(path.rstrip("/") or "/" for path in paths))
