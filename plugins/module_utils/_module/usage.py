"""The options and the result of usage_info."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import SourceOptions, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.usage import UsageRequest, sum_usage
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Params, stripped_items


def _request(params: Params) -> UsageRequest:
    finished = params["source"] == "finished"
    for name in ("start_time", "end_time", "accounting_paths"):
        if params[name] and not finished:
            raise InputError(f"`{name}` applies to finished jobs. Remove it, or set `source: finished`.")
    return UsageRequest(
        finished=finished,
        group_by=params["group_by"] or (),
        factors=None if params["scaling"] is None else HostFactors(params["scaling"]),
        start_time=params["start_time"],
        end_time=params["end_time"],
        paths=stripped_items(params, "accounting_paths"),
    )


def usage_info(source: SourceOptions, params: Params) -> Data:
    request = _request(params)
    with open_session(source) as session:
        ledger, window, covered_from_at = sum_usage(session.reader, request)
    return {
        "scheduler": session.scheduler.name,
        "source": params["source"],
        "start_at": window and window.start_at,
        "end_at": window and window.end_at,
        "covered_from_at": covered_from_at,
        "scaled_by": "scheduler" if request.factors is None else "user",
        "groups": ledger.groups(),
        "total": ledger.total(),
        "malformed": session.reader.notes.malformed,
        "warnings": session.reader.notes.warnings,
    }
