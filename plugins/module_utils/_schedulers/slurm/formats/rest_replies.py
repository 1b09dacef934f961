# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every reply of slurmrestd has in common: its values' notations, its secrets, and how it tells of failure."""

import json
import re
from typing import Any, Callable, Dict, Iterator, List, Optional, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, secrets
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_PRIVATE = re.compile(
    rb'("(?:submit_line|command|script|environment|mail_user|\w*working_directory|standard_(?:in|out|err)\w*'
    rb'|std(?:in|out|err)\w*|\w+Pass(?:word)?)"\s*:\s*)"[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?\Z)'
)
_PASSWORD = re.compile(rb'(?i)([" ,.](?:password|passwd|secret|token)=)[^\s,"\\]+')
USE_AN_OPERATOR = "Use the token of an operator."
NO_SUCH_NODE = (0, 2009, 2018)
_UNSET = 0xFFFFFFFE
_BY_NUMBER = {
    1007: "auth",
    2002: "permission",
    2010: "permission",
    5004: "timeout",
    7000: "unreachable",
    **dict.fromkeys(range(1800, 1804), "unreachable"),
}
_BY_STATUS = {401: "auth", 403: "auth", 511: "auth", 502: "unreachable", 503: "unreachable", 504: "timeout"}
_ADVICE = {
    "permission": f"PrivateData or a limit on plain users hides this. {USE_AN_OPERATOR}",
    "timeout": "{} is stopped or overloaded. Check it and its log.",
    "unreachable": "Check that {} runs.",
    "parse": "See the log of slurmrestd.",
    "auth": "",  # the caller knows more of the token
}

_Value = TypeVar("_Value")


class NotServed(errors.SchedulerError):
    """slurmrestd has no such path."""


class Refused(errors.SchedulerError):
    """`number` is Slurm's own for the error, if the reply has one."""

    def __init__(self, kind: str, message: str, number: Optional[int] = None) -> None:
        super().__init__(kind, message)
        self.number = number


def without_secrets(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A job's command line may set its environment. slurmrestd escapes slashes, which would hide a URL's password."""
    body = b"\\\\".join(part.replace(b"\\/", b"/") for part in b"".join(chunks).split(b"\\\\"))
    body = _PRIVATE.sub(rb'\1""', body)
    if b'"slurm_conf"' in body:
        body = _PASSWORD.sub(rb"\1" + secrets.MASK.encode(), body)
    yield secrets.masked_text(body.decode("latin-1")).encode("latin-1")


def _bare(value: records.Data) -> Any:
    """Many numbers are objects, and which ones depends on the version. An unlimited one is not `set` either."""
    if len(value) == 3 and "infinite" in value:
        return value.get("number") if value.get("set") and not value["infinite"] else None
    return value


def at(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text(data: Any, path: str) -> str:
    value = at(data, path)
    return value if isinstance(value, str) else ""


def number(data: Any, path: str) -> Optional[int]:
    value = at(data, path)
    return value if isinstance(value, int) and 0 <= value < 2**63 else None


def moment(data: Any, path: str) -> Optional[int]:
    value = number(data, path)
    return value if value and value < _UNSET else None


def strings(data: Any, path: str) -> List[str]:
    value = at(data, path)
    return [word for word in (value if isinstance(value, list) else [value]) if word and isinstance(word, str)]


def rows(data: Any, path: str) -> List[records.Data]:
    value = at(data, path)
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []


def resources(data: Any, path: str) -> Dict[str, str]:
    """A list of TRES, as `fields.tres` gives them. Memory is in megabytes."""
    return {
        "/".join(strings(each, "type") + strings(each, "name")): str(each["count"])
        for each in rows(data, path)
        if number(each, "count") is not None
    }


def _not_its_own(answer: replies.Reply, body: str) -> errors.SchedulerError:
    status, start = answer.exit_code, body.lstrip()[:2000]
    said = f"{answer.label} got status {status}"
    if 300 <= status < 400:
        return errors.SchedulerError(
            "config",
            f"{said}, a redirect to {errors.excerpt(answer.stderr, 200)}. None is followed, so that the token stays "
            "with one server. Give slurmrestd's final address as `rest_url`.",
        )
    if status == 404:
        return NotServed("absent", f"slurmrestd does not serve {answer.label}.")
    if not status:
        return errors.ParseError(f"{answer.label} is empty, cut off or no reply of slurmrestd. Save all of it again.")
    kind = (
        "auth"
        if status == 500 and re.match(r"(?i)[^<{]{0,80}authentication", start)
        else _BY_STATUS.get(status, "parse")
    )
    if start.startswith("<"):
        title = re.search(r"(?is)<title>(.*?)</title>", start)
        page = "an HTML page" + (f" titled {errors.excerpt(title.group(1))}" if title else "")
        fix = "That is from a proxy or another server. Check `rest_url`, and that slurmrestd runs behind it."
        return Refused(kind, f"{said} and {page}. {fix}")
    if kind == "parse" and start.startswith("{"):
        return errors.ParseError(
            f"The reply to {answer.label} is cut off, damaged or not slurmrestd's. Check it, and any proxy before it."
        )
    fix = "" if kind == "auth" else " Check `rest_url`, and that slurmrestd runs behind it."
    return Refused(kind, f"{said}: {errors.excerpt(start) if start else 'an empty reply'}.{fix}")


def _refusal(answer: replies.Reply, complaint: records.Data) -> Refused:
    told = ": ".join(dict.fromkeys(filter(None, (text(complaint, "description"), text(complaint, "error")))))
    code = number(complaint, "error_number")
    kind = _BY_NUMBER.get(code or 0) or _BY_STATUS.get(answer.exit_code, "parse")
    if "authentication" in told.lower():
        kind = "auth"
    elif "Too wide of a date range" in told:
        kind = "permission"
    of_accounting = "/slurmdb/" in answer.label or text(complaint, "source").startswith("slurmdb") or code == 7000
    advice = _ADVICE[kind].format("slurmdbd" if of_accounting else "slurmctld")
    if not told and kind == "parse":  # `partitions` gives no reason
        advice += " PrivateData may hide this from the token."
    cause = errors.excerpt(told, 200) if told else f"status {answer.exit_code}"
    return Refused(kind, f"{answer.label} failed: {cause}. {advice}".rstrip(), code)


def document(answer: replies.Reply, key: str) -> records.Data:
    """The reply, if it has `key` and tells of no failure. Either its status or its `errors` alone may tell of one."""
    answer.chunks = without_secrets(answer.chunks)  # a file that was saved by hand still has them
    body = answer.text()
    try:
        found = json.loads(body, object_hook=_bare, strict=False)
    except (ValueError, RecursionError):
        found = None
    is_own = isinstance(found, dict) and (key in found or isinstance(found.get("errors"), list))
    if not is_own or 300 <= answer.exit_code < 400:
        raise _not_its_own(answer, body)
    complaints = found.get("errors") or []
    complaints = rows(found, "errors") or [{"error": str(complaints)}] * bool(complaints)
    # With slurmdbd dead, the controller's answers arrive whole, and beside them a complaint about it.
    harmless = ("slurmdb_tres_get", "slurmdb_qos_get") if found.get(key) and "/slurmdb/" not in answer.label else ()
    grave = [each for each in complaints if each.get("source") not in harmless]
    if grave or (answer.exit_code not in (0, 200) and not complaints):
        raise _refusal(answer, grave[0] if grave else {})
    if not isinstance(found.get(key), (list, dict)):
        raise errors.ParseError(f"The reply to {answer.label} has no `{key}`. See the log of slurmrestd.")
    return dict(found, label=answer.label)


def read_rows(found: records.Data, key: str, read: Callable[[records.Data], _Value]) -> List[_Value]:
    """`read` may take for granted what every version sends."""
    try:
        if len(rows(found, key)) != len(found[key]) or not isinstance(found[key], list):
            raise TypeError("it is no list of objects")
        return [read(row) for row in found[key]]
    except (LookupError, TypeError, ValueError) as error:
        raise errors.ParseError(
            f"The `{key}` in the reply to {found['label']} are not as Slurm sends them ({errors.excerpt(str(error))}). "
            "Check any proxy before slurmrestd."
        ) from error


def needed(value: Optional[_Value], what: str) -> _Value:
    """The value, or else an error that `read_rows` turns into a message."""
    if value is None or value in ("", []):
        raise ValueError(f"one has no {what}")
    return value
