"""The options and the result of job_info."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import job_listing, listings
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import Session, SourceOptions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._module import info, options
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.job_listing import JOB_FIELDS, UNFINISHED_STATES

JOB_SPEC: options.Spec = {
    **{
        name: options.string_list_option()
        for name in ("ids", "names", "queues", "nodes", "users", "accounts", "qos", "fields")
    },
    "states": options.string_list_option(choices=list(records.JOB_STATES)),
    "limit": {"type": "int", "default": 1000},
    "why": {"type": "bool", "default": False},
    **info.native_spec("jobs"),
}


def job_info(source: SourceOptions, params: options.Params) -> records.Data:
    fields = options.stripped_items(params, "fields") or JOB_FIELDS
    for field in fields:
        if field not in (*JOB_FIELDS, "why"):
            raise errors.unknown_name("job field", field, (*JOB_FIELDS, "why"))
    ids = options.given_job_ids(params, "ids")
    query = info.read_query(params, "jobs")._replace(
        ids=[each.text for each in ids],
        accounts=options.stripped_items(params, "accounts"),
        qos=options.stripped_items(params, "qos"),
    )
    if not query.states and not query.native.get("native_states"):
        query = query._replace(states=UNFINISHED_STATES)
    request = job_listing.JobRequest(
        query=query,
        limit=options.row_limit(params, "limit"),
        fields=[field for field in fields if field != "why"],
        why=bool(params["why"]) or "why" in fields,
    )

    def listing(session: Session) -> records.Data:
        if query.qos and not session.reader.rules().has_qos:
            raise errors.InputError(f"{session.scheduler.name} has no QOS. Remove `qos`.")
        listings.require_own_cluster(session.reader, ids)
        return job_listing.list_jobs(session, request)

    return info.listing(source, "jobs", query, listing)
