# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's settings and nodes through scontrol. That is all that a look at one host needs of it."""

from typing import Callable, List, Optional, Sequence, Tuple, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import controller, faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rows,
    scontrol,
    scontrol_nodes,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

CONFIG = replies.Call("config.txt", ("scontrol", "show", "config"), scontrol.without_secrets)
# Not with -o: on one line a reason can't be told from the keys after it.
NODES = replies.Call("nodes.txt", ("scontrol", "--all", "--local", "--details", "show", "node"))
_MOST_NAMED = 200
_Value = TypeVar("_Value")


def _whole_text(reply: replies.Reply, lists_nodes: bool) -> str:
    """Commands end their last line, and scontrol each node with a blank one. People may not."""
    output = reply.text()
    ending = "\n\n" if lists_nodes and "NodeName=" in output else "\n"
    if reply.verbatim and output and (output[-1] != "\n" or ending not in output.rpartition("NodeName=")[2]):
        raise reply.cut_off()
    return output


class CliController(controller.Controller):
    def __init__(self, source: sources.Source) -> None:
        self._source = source
        self._commands = commands.Commands(source, faults.FAULTS)

    def _parsed(self, call: replies.Call, parse: Callable[[str, str], _Value]) -> _Value:
        reply = self._commands.ask(call)
        return parse(_whole_text(reply, lists_nodes=call is NODES), reply.label)

    @asking.asked_once
    def _config_text(self) -> Tuple[str, str]:
        reply = self._source.run(CONFIG)
        output = _whole_text(reply, lists_nodes=False)
        # It ends with a ping, and fails without a word if only that one is refused.
        if reply.exit_code and (reply.stderr.strip() or not scontrol.controllers(output)):
            raise self._commands.failure(reply)
        return output, reply.label

    @asking.asked_once
    def config(self) -> records.Data:
        return scontrol.config(*self._config_text())

    def controller_time(self) -> Optional[int]:
        return scontrol.config_time(self._config_text()[0])

    def nodes(self) -> List[rows.NodeRow]:
        return self._parsed(NODES, scontrol_nodes.read_nodes)

    def named_nodes(self, names: Sequence[str]) -> List[rows.NodeRow]:
        if len(names) > _MOST_NAMED:
            return self.nodes()
        reply = self._source.run(replies.Call(replies.narrowed(NODES.name, names), (*NODES.argv, ",".join(names))))
        output = _whole_text(reply, lists_nodes=True)
        if reply.exit_code and " not found" not in output + reply.stderr:
            raise self._commands.failure(reply)
        return scontrol_nodes.read_nodes(output or reply.stderr, reply.label)
