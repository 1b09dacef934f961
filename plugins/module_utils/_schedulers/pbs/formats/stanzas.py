# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The text form of servers, queues, nodes, schedulers and reservations: a header, then `name = value` lines."""

import re
from typing import Dict, Iterator, NamedTuple, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

Fields = Dict[str, str]

# A comment's newlines are printed raw.
_ATTRIBUTE = r"(?m)^%s(?:(comment|note) = (.*(?:\n\S.*)*)|([A-Za-z_][\w.-]*) =(.*))"
_HALF_A_LINE = re.compile(r"\n {4,5}[\w.]* ?\n\Z")


class Form(NamedTuple):
    what: str
    header: str  # a pattern whose group is the name
    closing: Tuple[str, ...] = ()  # attributes that are printed late, and for every record if for one
    indent: str = " +"


SERVER = Form("server", r"Server:? (\S+) *$")
QUEUES = Form("queue", r"Queue: (\S+) *$", ("started",))
NODES = Form("node", r"(\S+) *(?=\n(?: .*\n)*? +state = )", ("ntype", "sharing", "mom_manager_port"))
SCHEDULERS = Form("scheduler", r"Sched (\S+) *$", ("state",))
RESERVATIONS = Form("reservation", r"(?:Resv ID|Name):\s(\S+) *$", ("server",), "")


def unwrapped(text: str) -> str:
    """qstat breaks long lines anywhere with LF and a tab, which a terminal turns into eight spaces."""
    return text.replace("\n\t", "").replace("\n        ", "")


def is_finished(reply: replies.Reply, text: str) -> bool:
    """Every record ends with a blank line. People drop the last one, but the commands never do."""
    finished = bool(re.search(r"\n *\n(?:\S.*\n| *\n)*\Z", text[-4096:]))
    if not finished and (reply.verbatim or _HALF_A_LINE.search(text)):
        raise reply.cut_off()
    return finished


def no_records(reply: replies.Reply, what: str, text: str) -> errors.ParseError:
    return errors.ParseError(f"{reply.label} describes no {what} in full. It begins {errors.excerpt(text)}.")


def _fields(form: Form, body: str) -> Fields:
    fields: Fields = {}
    for free_name, free_value, own_name, own_value in re.findall(_ATTRIBUTE % form.indent, body):
        name, value = own_name or free_name, (own_value or free_value).strip()
        if name not in fields:
            fields[name] = value
        elif value.startswith("["):  # OpenPBS repeats a limit's name for each of its entries
            fields[name] += "," + value
    return fields


def stanzas(reply: replies.Reply, form: Form) -> Iterator[Tuple[str, Fields]]:
    """Whatever stands before the first record or after the last, such as a banner or a prompt, is dropped."""
    text = reply.text()
    parts = re.split("(?m)^" + form.header, text if form is NODES else unwrapped(text))
    if len(parts) == 1:
        if text.strip():
            raise no_records(reply, form.what, text)
        return
    finished = is_finished(reply, parts[-1])
    if re.search(r"\n\n(?:[\w.\[\]-]+|Queue:.*)(?:\n .*)*\n?\Z", parts[-1]):
        raise reply.cut_off()
    previous: Fields = {}
    for index in range(1, len(parts), 2):
        fields = _fields(form, parts[index + 1])
        doubtful = not finished and index == len(parts) - 2
        lacking = [name for name in form.closing if name in previous and name not in fields]
        if (doubtful and lacking) or not fields:
            raise reply.cut_off()
        yield parts[index], fields
        previous = fields
