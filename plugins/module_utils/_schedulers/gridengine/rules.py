"""Limits, licences and fair share."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.rule_reader import RuleReader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.client import Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.listings import Listings
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.qmaster import Qmaster


class GridEngineRules(RuleReader):
    def __init__(self, client: Client, master: Qmaster, listings: Listings) -> None:
        self._client = client
        self._master = master
        self._listings = listings
