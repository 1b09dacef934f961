"""`backend: rest` on real replies of slurmrestd, with each fault that can come between it and us."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from harness import rest_parity
from harness.direct import CAPTURES, RECORDINGS, facts_of, run_module, statuses
from harness.web import CLIENT_ENVIRONMENT, TOKEN_HEADER, Answer, WebServer, captured, from_captures, unsigned_token

OLD, NEW = "24.11.5", "26.05.5"
TOKEN = unsigned_token()
MIXED = {"nodes_unavailable": "critical", "jobs_never_runnable": "warning"}
COUNTS = {"queued": 9, "held": 17, "waiting": 1, "running": 5, "suspended": 1, "completed": 3, "total": 36}
LISTING = r"/slurm/[^/]+/jobs(\?|$)"
PAGE = b"<html><head><title>Sign in</title></head><body>Welcome</body></html>"
BAD_ANSWERS = [Answer(200, PAGE), Answer(200), Answer(404, PAGE), Answer(302), Answer(200, b'{"jobs": {}}')]


@pytest.fixture
def serve(monkeypatch):
    """Start a server for a release. Modules find the last one, and the token, through the environment."""
    for name, value in CLIENT_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SLURM_JWT", TOKEN)
    with ExitStack() as servers:

        def start(release=NEW, faults=(), certificate=None):
            server = servers.enter_context(WebServer(from_captures(release), certificate))
            server.faults.update(faults)
            monkeypatch.setenv("SLURMRESTD_URL", server.url)
            return server

        yield start


def ask(module="hpc_diag", **options):
    return run_module(module, backend="rest", **options)


def edited(release, file, edit):
    document = json.loads(captured(release, file).body.decode(errors="replace"))
    edit(document)
    return Answer(200, json.dumps(document).encode())


def keeping(release, file, wanted):
    return edited(release, file, lambda found: found.update(jobs=list(filter(wanted, found["jobs"]))))


def told(counts):
    return {state: count for state, count in counts.items() if count != 0}


def assert_nothing_is_known(kind, words, **options):
    diagnosis, listing = ask(**options), ask("node_info", **options)
    assert (diagnosis["health"]["status"], diagnosis["scheduler"]["reachable"]) == ("unknown", None)
    assert diagnosis["errors"]["scheduler"]["kind"] == listing["kind"] == kind
    assert words in diagnosis["msg"] and words in listing["msg"]
    assert TOKEN not in json.dumps([diagnosis, listing])


@pytest.mark.parametrize("release", [OLD, NEW])
def test_captures_replay_as_a_folder_filled_by_hand(release):
    result = run_module("hpc_diag", replay=CAPTURES / "slurmrestd" / release, scheduler="slurm")
    assert (result["errors"], statuses(result["health"]), told(result["jobs"]["counts"])) == ({}, MIXED, COUNTS)
    assert [result["scheduler"][key] for key in ("backend", "version", "cluster")] == ["rest", release, "lab"]
    assert result["nodes"]["gpus"]["by_type"]["a100"] == {"total": 2, "used": 1}
    assert result["queues"]["batch"]["default"] is (True if release == NEW else None)
    assert ({"scheduling", "job_limit", "slurm_dbd_queue"} <= set(result["health"]["skipped"])) == (release == OLD)


def test_an_unlimited_value_is_no_limit_of_zero(serve):
    """Its `number` is 0. Without the settings, limits are read whether or not they are enforced."""
    server = serve(NEW, {"conf": Answer(404)})
    result = ask(gather_subset=["limits"])
    assert server.asked("/qos") and server.asked("/associations") and "limit_zero" in result["health"]["passed"]
    assert [(row["name"], row["max"]) for row in result["limits"]] == [("batch", 2880), ("debug", 30)]


@pytest.mark.parametrize("compare", rest_parity.COMPARISONS, ids=lambda compare: compare.__name__)
def test_recordings_of_one_cluster_agree_on_the_newest_slurm(compare):
    folders = [RECORDINGS / f"slurmrestd-{NEW}{ending}" for ending in ("-cli", "")]
    compare(lambda module, **options: [run_module(module, replay=folder, **options) for folder in folders])


def test_saved_accounting_counts_only_the_jobs_that_ended():
    result = ask("usage_info", replay=CAPTURES / "slurmrestd" / NEW, start_time="2026-01-01", end_time="2030-01-01")
    assert (result["total"]["jobs"], result["total"]["failed_jobs"]) == (2, 1)


def test_other_backends_import_none_of_its_code():
    """A node compiles each file that it imports from source, in every task."""
    script = f"""
import sys
from harness.direct import run_module
for folder in ("slurmrestd-{NEW}-cli", "pyslurm-25.11"):
    for module, options in (("hpc_diag", dict(gather_subset=["all"])), ("job_info", dict(why=True))):
        assert not run_module(module, replay="{RECORDINGS}/" + folder, **options)["failed"]
print(*sys.modules)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    imported = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert any(name.endswith(".slurm.rules") for name in imported)
    assert [name for name in imported if re.search(r"module_utils\.(urls|.*\.(rest\w*|web))$", name)] == []


def test_clipping_is_refused_and_capacity_rests_on_the_nodes(serve):
    serve()
    assert "`clip: false`" in ask("usage_info", clip=True)["msg"]
    assert ask("usage_info")["capacity"]["basis"] == "current_nodes"


def test_one_saved_reply_is_enough(tmp_path):
    shutil.copy(CAPTURES / "slurmrestd" / NEW / "nodes.json", tmp_path)
    assert len(run_module("node_info", replay=tmp_path, scheduler="slurm")["nodes"]) == 8


@pytest.mark.parametrize(("release", "version"), [(OLD, "42"), (NEW, "45")])
def test_the_newest_common_version_is_used(serve, release, version):
    server = serve(release)
    assert statuses(ask()["health"]) == MIXED
    assert {re.search(r"0\.0\.(..)", path)[1] for path in server.asked("(?<!ping)$")} == {version}


def test_an_older_server_is_told_what_it_offers(serve):
    serve("22.05.8")
    assert_nothing_is_known("config", "offers only API v0.0.38")


def test_a_newer_server_is_told_what_it_offers(serve):
    serve(faults={"openapi": Answer(200, b'{"paths": {"\\/slurm\\/v0.0.47\\/ping": {}}}'), ".": Answer(404)})
    assert_nothing_is_known("config", "offers only API v0.0.47")


def test_a_server_without_the_api(serve):
    assert_nothing_is_known("config", "without that path", rest_url=serve().url + "/slurm/")
    serve(faults={".": Answer(404, PAGE)})
    assert_nothing_is_known("config", "Check that it is slurmrestd")


@pytest.mark.parametrize("ending", ["/", " \n", "/slurm/v0.0.40", "/slurm/v0.0.42/ping/", "/openapi/v3"])
def test_an_address_as_people_paste_it(serve, ending):
    assert len(ask("node_info", rest_url=serve().url + ending)["nodes"]) == 8


@pytest.mark.parametrize("prefix", ["/hpc/api", "/slurm"])
def test_a_proxy_may_serve_it_below_a_path(serve, prefix):
    server = serve()
    server.faults[f"^{prefix}/slurm"] = lambda path, headers: server.upstream(path[len(prefix) :], headers)
    server.faults["."] = Answer(404, PAGE)
    assert len(ask("node_info", rest_url=server.url + prefix)["nodes"]) == 8


@pytest.mark.parametrize("form", ["{}", "{}\n", "SLURM_JWT={}\r\n", "export SLURM_JWT='{}'", "Bearer {}"])
def test_a_token_as_people_paste_it(serve, form):
    server = serve()
    assert not ask("queue_info", rest_token=form.format(TOKEN + "x"), rest_user="alice")["failed"]
    assert {(sent[TOKEN_HEADER], sent["X-SLURM-USER-NAME"]) for _, sent in server.requests} == {(TOKEN + "x", "alice")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Set `rest_url`, or SLURMRESTD_URL"),
        ({"rest_url": "127.0.0.1:6820"}, "must be http:// or https://"),
        ({"rest_url": "http://127.0.0.1:port"}, "must be http:// or https://"),
        ({"rest_url": "http://me:hunter22@127.0.0.1:1"}, "holds a user or a password"),
        ({"rest_url": "http://127.0.0.1:1", "rest_token": "hunter22\nhunter22"}, "several lines"),
        ({"rest_url": "https://127.0.0.1:1", "ca_path": "/nowhere.pem"}, "`ca_path` /nowhere.pem can't be used"),
        ({"rest_max_jobs": -1}, "0 for no limit"),
        ({"scheduler": "torque"}, "torque has no backend rest"),
    ],
)
def test_bad_options(options, words):
    result = ask("hpc_facts", **options)
    assert result["failed"] and words in result["msg"] and "hunter22" not in result["msg"]


def test_auto_never_picks_it_and_says_so(serve):
    server = serve()
    assert "only with `backend: rest`" in run_module("node_info", rest_url=server.url)["msg"]
    assert server.requests == []


def test_the_test_job_is_refused(serve):
    server = serve()
    result = ask("canary_job", rest_url=server.url, rest_token=TOKEN)
    assert result["failed"] and "`backend: cli`" in result["msg"] and server.requests == []


def test_no_token(serve, monkeypatch):
    serve(faults={".": captured(NEW, "token-missing-ping.out")})
    monkeypatch.delenv("SLURM_JWT")
    assert_nothing_is_known("auth", "No token was given")


@pytest.mark.parametrize("release", [OLD, NEW])
@pytest.mark.parametrize(
    ("fault", "claims", "words"),
    [("wrong", {}, "token is wrong"), ("expired", {"exp": 10**9}, "expired at 2001-09-09")],
)
def test_a_bad_token_is_no_dead_controller(serve, release, fault, claims, words):
    ping, refusal = captured(release, f"token-{fault}-ping.out"), captured(OLD, f"token-{fault}-nodes.out")
    serve(release, {f"{45 if release == NEW else 42}/ping": ping, "(?<!ping)$": refusal})
    assert_nothing_is_known("auth", words, rest_token=unsigned_token(**claims))


def test_a_bad_token_is_no_dead_slurmdbd(serve):
    faults = {"ping": captured(NEW, "token-wrong-ping.out"), "slurmdb": captured(NEW, "token-wrong-db-jobs.out")}
    serve(NEW, faults)
    assert ask("usage_info")["kind"] == "auth"
    serve(OLD, {"slurmdb": captured(OLD, "dbd-dead-jobs.out")})
    assert ask("usage_info")["kind"] == "unreachable"


def test_a_wait_does_not_outlast_a_bad_token(serve):
    server = serve(faults={"ping": captured(NEW, "token-expired-ping.out")})
    for condition in ({"job_ids": ["3"]}, {"health": "ok"}):
        assert ask("scheduler_wait", wait_timeout=5, sleep=1, **condition)["kind"] == "auth"
    assert len(server.requests) == 2


@pytest.mark.parametrize("refusal", ["ctld-dead-diag.json", "ctld-hung-nodes.json"])
def test_a_controller_that_is_dead_or_hung_is_critical(serve, refusal):
    serve(OLD, {"42/ping": captured(OLD, "ctld-dead-ping.json"), "diag": captured(OLD, refusal)})
    result = ask()
    assert (result["health"]["status"], result["errors"]["scheduler"]["kind"]) == ("critical", "unreachable")
    assert result["scheduler"]["controllers"] == [{"host": "head", "up": False}]


def test_a_dead_slurmdbd_loses_no_section(serve):
    serve(NEW, {"partitions": captured(NEW, "dbd-dead-partitions.json"), "slurmdb": captured(OLD, "dbd-dead-jobs.out")})
    result = ask()
    assert (result["errors"], statuses(result["health"])) == ({}, {**MIXED, "slurm_dbd_reachable": "warning"})


@pytest.mark.parametrize(("answer", "status"), [(Answer(200, PAGE), "unknown"), (Answer(404), None)])
def test_only_a_server_without_accounting_skips_the_check_of_slurmdbd(serve, answer, status):
    serve(NEW, {"slurmdb": answer})
    health = ask()["health"]
    assert statuses(health).get("slurm_dbd_reachable") == status and "slurm_dbd_reachable" not in health["passed"]


@pytest.mark.parametrize(
    ("section", "path", "answer"),
    [
        ("jobs", LISTING, Answer(200, captured(OLD, "ctld-dead-jobs.json").body)),
        ("jobs", LISTING, captured("22.05.8", "token-wrong-db-jobs.out")),
        ("jobs", "jobs/state", Answer(200, captured(OLD, "ctld-dead-jobs.json").body)),
        ("nodes", "nodes", captured(OLD, "node-unknown.json")),
        ("nodes", "nodes", Answer(200, b"{}")),
        ("nodes", "nodes", Answer(200, b'{"nodes": [{}], "errors": []}')),
        ("queues", "partitions", captured(OLD, "ctld-dead-partitions.json")),
    ],
)
def test_a_failure_in_the_body_or_the_status_is_no_empty_cluster(serve, section, path, answer):
    serve(OLD, {path: answer})
    result = ask()
    assert result[section] is None and set(result["errors"]) - {"blocking_limits"} == {section}
    assert "unknown" in statuses(result["health"]).values()


@pytest.mark.parametrize(("status", "kind"), [(200, "parse"), (403, "auth"), (502, "unreachable"), (504, "timeout")])
def test_a_page_of_a_proxy(serve, status, kind):
    serve(faults={".": Answer(status, PAGE)})
    assert_nothing_is_known(kind, "an HTML page titled 'Sign in'")


@pytest.mark.parametrize("framing", ["Content-Length", "Transfer-Encoding", None])
def test_a_reply_that_is_cut_off(serve, framing):
    body = captured(NEW, "ping.json").body
    headers = {"Content-Length": str(len(body)), "Transfer-Encoding": "chunked"}
    start = b"%x\r\n" % len(body) if framing == "Transfer-Encoding" else b""
    serve(faults={".": Answer(200, [start, body[:300]], {framing: headers[framing]} if framing else {})})
    assert_nothing_is_known("parse", "cut off")


@pytest.mark.parametrize("trickles", [False, True])
def test_a_server_that_stalls_is_left_at_the_timeout(serve, trickles):
    """It stalls until the test has ended, so the test would hang if `timeout` did not hold."""
    server = serve()

    def stall(*_):
        while not server.closing.wait(0.02):
            yield b" " * trickles

    server.faults["."] = lambda *_: Answer(200, stall() if trickles else list(stall()))
    assert_nothing_is_known("timeout", "timeout of 0.2 s", timeout=0.2)


def test_a_port_where_nothing_listens(serve):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert_nothing_is_known("unreachable", "refused", rest_url=f"http://127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_the_token_follows_no_redirect(serve, status):
    other = serve()
    serve(faults={".": Answer(status, headers={"Location": f"{other.url}/login?token={TOKEN}"})})
    assert_nothing_is_known("config", f"a redirect to '{other.url}/login'")
    assert other.requests == []


def test_certificates_are_checked_by_default(serve, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -addext"
    subprocess.run(
        ["openssl", *request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem],
        check=True,
        capture_output=True,
    )
    server = serve(certificate=pem)
    assert_nothing_is_known("config", "is not trusted")
    assert server.requests == []
    for options in ({"ca_path": pem}, {"validate_certs": False}):
        assert len(ask("node_info", **options)["nodes"]) == 8
    monkeypatch.setenv("SLURMRESTD_CA_PATH", str(pem))
    assert len(ask("node_info")["nodes"]) == 8
    assert "http://" in ask("node_info", rest_url=serve().url.replace("http", "https"))["msg"]


def test_a_recording_replays_and_holds_no_secret(serve, tmp_path):
    def with_secrets(found):
        found["jobs"][0].update(submit_line="sbatch --export=KEY=hunter22", comment="https://me:hunter22@example.org")

    jobs = edited(NEW, "jobs.json", with_secrets).body.replace(b"/", b"\\/")
    echo = Answer(500, f"Bad request: {TOKEN_HEADER}: {TOKEN}".encode())
    serve(NEW, {LISTING: Answer(200, jobs), "reservations": echo})
    live = ask(record=tmp_path)
    assert "Bad request" in live["errors"]["reservations"]["message"]
    assert run_module("hpc_diag", replay=tmp_path) == {**live, "changed": False}
    assert [job["id"] for job in run_module("job_info", replay=tmp_path, ids=["3"])["jobs"]] == ["3"]
    everything = b"".join(file.read_bytes() for file in tmp_path.iterdir()) + json.dumps(live).encode()
    assert TOKEN.encode() not in everything and b"hunter22" not in everything


@pytest.mark.parametrize(
    "body",
    [
        b'{"reservations": [], "command": "sbatch --export=KEY=hunter22',
        "Bad token: {}.{}.\n{}".format(*TOKEN.split(".")).encode(),
    ],
    ids=["cut off", "wrapped"],
)
def test_a_secret_in_pieces_is_not_recorded(serve, tmp_path, body):
    serve(NEW, {"reservations": Answer(200, body)})
    result = ask(record=tmp_path)
    everything = (tmp_path / "reservations.json").read_text() + json.dumps(result)
    assert set(result["errors"]) == {"reservations"}
    assert "hunter22" not in everything and TOKEN.rpartition(".")[2] not in everything


def test_a_failure_replays(serve, tmp_path):
    serve(faults={"ping": captured(NEW, "token-expired-ping.out")})
    live = ask(record=tmp_path, rest_token=unsigned_token(exp=int(time.time()) - 5))
    assert run_module("hpc_diag", replay=tmp_path) == {**live, "changed": False}


def test_jobs_that_are_counted_and_not_listed_are_hidden(serve):
    serve(OLD, {LISTING: keeping(OLD, "jobs.json", lambda job: job["user_name"] == "alice")})
    result = ask(rest_token=unsigned_token("alice"))
    assert result["scheduler"]["partial_view"] is True and statuses(result["health"])["jobs_in_error"] == "unknown"
    assert "token of an operator" in ask("scheduler_wait", nodes="n1,n2,n3,n4,g2", empty=True)["msg"]


@pytest.mark.parametrize("condition", [{"nodes": "n4", "empty": True}, {"health": "warning"}])
def test_a_visible_job_does_not_prove_that_none_is_hidden(serve, condition):
    faults = {
        LISTING: keeping(OLD, "jobs.json", lambda job: job["job_id"] == 1),
        r"job/1\?": keeping(OLD, "jobs.json", lambda job: job["job_id"] == 1),
        r"state\?job_id=1$": keeping(OLD, "jobs-state.json", lambda job: job["job_id"] == "1"),
    }
    serve(OLD, faults)
    options = {"job_ids": ["1"], "wait_timeout": 0, "rest_token": unsigned_token("alice")}
    assert not ask("scheduler_wait", **options)["failed"]
    assert "token of an operator" in ask("scheduler_wait", **options, **condition).get("msg", "")


def test_a_job_that_only_the_cheap_call_lacks_has_not_ended(serve):
    faults = {
        "jobs/state": keeping(OLD, "jobs-state.json", lambda job: False),
        r"job/3\?": keeping(OLD, "jobs.json", lambda job: job["job_id"] == 3),
    }
    serve(OLD, faults)
    assert ask("scheduler_wait", job_ids=["3"], check_mode=True)["waiting_for"] == ["job 3: running"]


@pytest.mark.parametrize("path", ["jobs/state", "job/3"])
@pytest.mark.parametrize("answer", BAD_ANSWERS)
def test_a_bad_answer_ends_no_wait(serve, path, answer):
    serve(OLD, {path: answer})
    result = ask("scheduler_wait", job_ids=["3"], wait_timeout=0)
    assert result["failed"] and result["msg"]


def test_a_job_that_is_forgotten_between_two_answers_is_not_hidden(serve):
    faults = {
        LISTING: keeping(OLD, "jobs.json", lambda job: job["job_id"] != 1),
        r"state\?job_id=1$": keeping(OLD, "jobs-state.json", lambda job: False),
    }
    serve(OLD, faults)
    assert ask(rest_token=unsigned_token("alice"))["scheduler"]["partial_view"] is False


@pytest.mark.parametrize(("user", "partial_view"), [("alice", None), ("root", False)])
def test_without_the_cheap_call_only_root_is_known_to_see_all(serve, user, partial_view):
    server = serve(OLD, {"jobs/state": captured(OLD, "unknown-version.txt")})
    result = ask(rest_token=unsigned_token(user))
    assert (result["scheduler"]["partial_view"], told(result["jobs"]["counts"])) == (partial_view, COUNTS)
    assert ask("scheduler_wait", job_ids=["999"], rest_token=unsigned_token(user))["failed"] == (user == "alice")
    server.requests.clear()
    assert ask(rest_max_jobs=5)["jobs"] is None and not server.asked(LISTING)


def test_above_the_limit_jobs_are_only_counted(serve):
    server = serve()
    facts = facts_of(backend="rest", gather_subset=["all"], rest_max_jobs=23)
    result = ask(rest_max_jobs=23)
    assert not server.asked(LISTING) and (facts["errors"], facts["usage"]) == ({}, None)
    assert told(result["jobs"]["counts"]) == {**COUNTS, "queued": None, "held": None, "waiting": None}
    assert result["jobs"]["only_counted"] and result["jobs"]["limit"]["used"] == 36
    assert "Slurm has 24 jobs, and `rest_max_jobs` allows listing 23" in result["warnings"][0]
    health = result["health"]
    found = statuses(health)
    assert found.pop("nodes_unavailable") == "critical" and "job_limit" in health["passed"]
    assert set(found.values()) == {"unknown"} and {"jobs_never_runnable", "jobs_stalled", "starvation"} < set(found)


def test_above_the_limit_a_cluster_where_nothing_runs_is_not_ok(serve):
    serve(NEW, {"jobs/state": keeping(NEW, "jobs-state.json", lambda job: job["state"] == ["PENDING"])})
    assert statuses(ask(rest_max_jobs=3)["health"])["jobs_stalled"] == "unknown"


def test_above_the_limit_a_listing_has_ids_and_states_and_refuses_other_filters(serve):
    server = serve()
    result = ask("job_info", rest_max_jobs=3)
    assert told(result["counts"]) == {"running": 5, "suspended": 1, "unknown": 27, "total": 33}
    assert {"3", "7_[3-10]"} < {job["id"] for job in result["jobs"]} and "left out" in result["warnings"][0]
    for filters in ({"users": ["bob"]}, {"states": ["held"]}, {"why": True}):
        assert "`rest_max_jobs`" in ask("job_info", rest_max_jobs=3, **filters)["msg"]
    assert "`rest_max_jobs`" in ask("usage_info", source="running", rest_max_jobs=3)["msg"]
    assert {node["job_count"] for node in ask("node_info", rest_max_jobs=3)["nodes"]} == {None}
    assert not server.asked(LISTING)


@pytest.mark.parametrize(("running", "status"), [(5, None), (0, "unknown")])
def test_tens_of_thousands_of_tasks_are_too_many_even_for_the_cheap_call(serve, running, status):
    busy = edited(NEW, "diag.json", lambda found: found["statistics"].update(jobs_pending=50000, jobs_running=running))
    server = serve(NEW, {"diag": busy})
    result = ask()
    assert result["jobs"] is None and f"about {50000 + running} jobs and tasks" in result["warnings"][0]
    assert statuses(result["health"]).get("jobs_stalled") == status and "jobs_stalled" not in result["health"]["passed"]
    assert not server.asked("/jobs")
    assert told(ask(rest_max_jobs=0)["jobs"]["counts"]) == COUNTS and not server.asked("jobs/state")
