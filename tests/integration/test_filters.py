"""The filters through real Ansible, old and new."""

import pytest

CASES = {
    "'n[08-10]' | hpc.scheduler.hostlist_expand": ["n08", "n09", "n10"],
    "['n2', 'n1', 'n[3-4]'] | hpc.scheduler.hostlist_fold": "n[1-4]",
    "{'cpu': 2} | hpc.scheduler.scale_usage(scaling={'cpu': 10}, previous={'cpu': 18})": {"cpu": 38},
    "{'rss': 1} | hpc.scheduler.scale_usage({}, {'rss': 5})": {"rss": 1},
    "{'rss': 1} | hpc.scheduler.scale_usage({}, {'rss': 5}, carry_over=['rss'])": {"rss": 6},
    "'n[[0-1]]' | hpc.scheduler.hostlist_expand": ["n[0]", "n[1]"],
    "{'cpu': 2} | hpc.scheduler.scale_usage(none, {'cpu': 18})": {"cpu": 2},
    "([{'state': 'queued', 'task_count': 9}, 'odd'] | hpc.scheduler.state_counts) | dict2items"
    " | selectattr('value') | items2dict": {"queued": 9, "unknown": 1, "total": 10},
    "({'held': 1, 'total': 1} | hpc.scheduler.add_state_counts({'held': 2, 'running': 4})).total": 7,
    "([{'held': 1}, {'held': 2}] | map('combine', {}) | hpc.scheduler.add_state_counts).held": 3,
}
ERRORS = {
    "'n[3-1]' | hpc.scheduler.hostlist_expand": "rising range",
    "[1] | hpc.scheduler.hostlist_fold": "not a host name",
    "{'cpu': 2} | hpc.scheduler.scale_usage({'cpu': -1})": "0 or more",
    "[none] | hpc.scheduler.add_state_counts": "null can't be added",
    "{'runing': 1} | hpc.scheduler.add_state_counts": "Did you mean 'running'",
    "{} | hpc.scheduler.health": "not a snapshot",
    "{} | hpc.scheduler.health_report('htm')": "Did you mean 'html'",
}


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_values_and_errors(request, core):
    tasks = [{"ansible.builtin.debug": {"msg": f"{{{{ {expression} }}}}"}} for expression in (*CASES, *ERRORS)]
    results = request.getfixturevalue(core).tasks(tasks)
    assert [str(result["msg"]) for result in results[: len(CASES)]] == [str(value) for value in CASES.values()]
    for result, cause in zip(results[len(CASES) :], ERRORS.values(), strict=True):
        assert result["failed"] and cause in result["msg"]
