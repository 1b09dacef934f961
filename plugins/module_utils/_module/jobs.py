# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of job_info."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections, job_listing, listings, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._module import id_options, info, options
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import job_listing as job_listing_summary, tables

_LISTS = ("ids", "names", "queues", "nodes", "users", "accounts", "qos")
_OF_ACCOUNTING = ("start_time", "end_time", "accounting_paths")

JOB_SPEC: options.Spec = {
    **{name: options.string_list_option() for name in _LISTS},
    "states": options.string_list_option(choices=list(records.JOB_STATES)),
    "outcomes": options.string_list_option(choices=list(endings.OUTCOMES)),
    **info.SHORTENING_SPEC,
    "limit": {"type": "int", "default": job_listing.USUAL_LIMIT},
    "why": {"type": "bool", "default": False},
    "source": {"type": "str", "default": "controller", "choices": ["controller", "accounting"]},
    "start_time": {"type": "str"},
    "end_time": {"type": "str"},
    "accounting_paths": {"type": "list", "elements": "path"},
    **info.native_spec("jobs"),
}


def _request(params: options.Params, query: records.Query) -> job_listing.JobRequest:
    fields = (
        info.chosen_fields(params, "job", (*job_listing_summary.JOB_FIELDS, "why")) or job_listing_summary.JOB_FIELDS
    )
    return job_listing.JobRequest(
        query=query,
        limit=options.row_limit(params, "limit"),
        fields=[field for field in fields if field != "why"],
        why=bool(params["why"]) or "why" in fields,
        brief=bool(params["brief"]),
    )


def _finished_request(params: options.Params, request: job_listing.JobRequest) -> job_listing.FinishedJobRequest:
    for name in request.query.native:
        raise errors.InputError(f"`{name}` does not apply to finished jobs. Remove it, or remove `source: accounting`.")
    if request.query.states and "completed" not in request.query.states:
        raise errors.InputError("Accounting lists only finished jobs, whose state is `completed`. Remove `states`.")
    return job_listing.FinishedJobRequest(
        listing=request,
        start_time=params["start_time"],
        end_time=params["end_time"],
        paths=options.stripped_items(params, "accounting_paths"),
    )


def _list(source: connections.SourceOptions, params: options.Params) -> records.Data:
    ids = id_options.given_job_ids(params, "ids")
    options.filter_items(params, "ids")
    query = info.read_query(params, "jobs")._replace(
        ids=[each.text for each in ids],
        accounts=options.filter_items(params, "accounts"),
        qos=options.filter_items(params, "qos"),
        outcomes=options.filter_items(params, "outcomes"),
    )

    def check(session: sessions.Session) -> None:
        if query.qos and not session.reader.rules().has_qos:
            raise errors.InputError(f"{session.scheduler.name} has no QOS. Remove `qos`.")
        listings.require_own_cluster(session.reader, ids)

    if params["source"] == "accounting":
        finished = _finished_request(params, _request(params, query))
        with sessions.open_session(source) as session:
            check(session)
            return {**job_listing.list_finished_jobs(session, finished), "warnings": session.reader.notes.warnings}

    for name in filter(params.__getitem__, _OF_ACCOUNTING):
        raise errors.InputError(f"`{name}` applies to finished jobs. Remove it, or set `source: accounting`.")
    has_states = bool(query.states or query.native.get("native_states"))
    if query.outcomes and "completed" not in query.states:
        raise errors.InputError("`outcomes` applies to finished jobs. Remove it, or set `source: accounting`.")
    if not has_states:
        query = query._replace(states=job_listing_summary.UNFINISHED_STATES)
    request = _request(params, query)
    request = request._replace(finds_ended=request.why and not has_states and not query.native)

    def listing(session: sessions.Session) -> records.Data:
        check(session)
        return job_listing.list_jobs(session, request)

    return info.listing(source, "jobs", query, listing)


def job_info(source: connections.SourceOptions, params: options.Params) -> records.Data:
    result = _list(source, params)
    return (
        {**tables.of_jobs(result["jobs"], result["counts"]), "warnings": result["warnings"]}
        if params["brief"]
        else result
    )
