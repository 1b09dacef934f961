"""The role's choosing code on a model of a cluster, with failures, people, kills and other runs getting in its way."""

import contextlib
import random

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.settings import Settings
from harness import maintenance_model as model


class Killed(Exception):
    pass


class TroubledCluster(model.Cluster):
    """It asserts the three promises at each change, and lets something go wrong at each question."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        super().__init__(self.chance.randint(1, 40), seed)
        self.trouble = self.chance.choice([0, 0.02, 0.1])
        self.runs = []  # the living ones. The last is at work
        self.started = 0
        self.unchecked = set()  # worked on, and not shown to be well since
        self.untested = set()
        self.by_hand = set()  # drained by an admin
        self.worked = []

    def happens(self, weight=1):
        return self.chance.random() < self.trouble * weight

    def interfere(self):
        name, node = self.chance.choice(list(self.nodes.items()))
        if self.happens():
            node.change(self.time, None, node.hold)
            for names in (self.unchecked, self.untested, self.by_hand):
                names.discard(name)
        elif self.happens(0.3):
            node.change(self.time, "bad dimm", node.hold)
            self.by_hand.add(name)
        if self.happens(0.2):
            raise Killed
        if len(self.runs) < 2 and self.started < 8 and self.happens(0.3):
            self.start_run()

    def start_run(self, **fixed):
        self.started += 1
        chance = self.chance
        chosen = {
            "places": chance.choice([1, 2, 5, 50]),
            "max_failures": chance.choice([0, 2, 99]),
            "name": chance.choice(["", "kernel"]),
            "digest": chance.choice("ab"),
            "drain_timeout": chance.choice([10, 49]) * model.HOUR,
        }
        run = TroubledRun(
            self, Settings(**{**chosen, **fixed}, can_hold=True), f"a-{self.started}-a", chance.random() < 0.5
        )
        self.runs.append(run)
        with contextlib.suppress(Killed):
            run.play()
            assert run.window.finished_count() == len(self.nodes)
            assert self.held_by(run) == []
        return self.runs.pop()

    def held_by(self, run):
        views = {name: self.view(name) for name in self.nodes}
        return [
            name for name, view in views.items() if run.token in [each.run for each in (view.claim, view.hold) if each]
        ]

    def obey(self, order):
        run, name, node = self.runs[-1], order.machine, self.nodes[order.machine]
        before, was_open = self.view(name), not (node.reason or node.hold)
        super().obey(order)
        assert len(self.held_by(run)) <= run.window.settings.places
        assert name not in self.by_hand or node.reason == "bad dimm"
        if before.claim and before.claim.run != run.token and node.reason != before.claim_text:
            assert before.claim.run not in self.living_runs
            assert before.claim.work in (None, run.window.settings.work) or run.window.settings.take_over
        if before.claim and not node.reason:
            assert name not in self.unchecked
        if not was_open and not (node.reason or node.hold):
            assert name not in self.untested

    def ask(self, question):
        self.interfere()
        return super().ask(question)


class TroubledRun(model.Run):
    def work(self, names):
        cluster = self.cluster
        for name in names:
            view = cluster.view(name)
            assert not view.is_busy and view.claim.run == self.token
        cluster.unchecked.update(names)
        cluster.untested.difference_update(names)
        cluster.worked += names
        cluster.interfere()
        for name, report in zip(names, list(super().work(names)), strict=True):
            if report.passed and cluster.happens():
                yield Report(cluster.chance.choice(["connect", "tasks", "reboot", "check"]))
                continue
            if report.passed:
                cluster.unchecked.discard(name)
                cluster.untested.update([name] * self.tests)
            yield report

    def test(self, name):
        self.cluster.interfere()
        if self.cluster.happens():
            return Report("canary", message="It failed.")
        self.cluster.untested.discard(name)
        return super().test(name)


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in range(0, 400, 100)], ids=str)
def test_no_trouble_makes_a_run_do_harm_and_a_last_run_finishes_everything(seeds):
    for seed in seeds:
        cluster = TroubledCluster(seed)
        for _ in range(3):
            cluster.start_run()
        cluster.trouble = 0
        last = cluster.start_run(name="", take_over=True, drain_timeout=49 * model.HOUR)
        assert {host.name for host in last.window.in_phase("done")} == set(cluster.nodes) - cluster.by_hand, seed
        assert {name for name, node in cluster.nodes.items() if node.reason} == cluster.by_hand, seed


@pytest.mark.parametrize(("size", "places"), [(1, 1), (5, 1), (17, 2), (65, 1), (130, 13), (70, 100)])
def test_every_node_is_worked_on_once(size, places):
    cluster = TroubledCluster(size)
    cluster.nodes, cluster.trouble = model.Cluster(size, 1).nodes, 0
    cluster.start_run(places=places, drain_timeout=49 * model.HOUR)
    assert sorted(cluster.worked) == sorted(cluster.nodes)


def calm(size):
    cluster = TroubledCluster(0)
    cluster.nodes, cluster.trouble = model.Cluster(size, 3).nodes, 0
    return cluster


def test_empty_nodes_go_first_and_then_those_whose_jobs_must_end_soonest():
    cluster = calm(4)
    for name, hours in {"n1": 9, "n2": 3, "n4": 6}.items():
        cluster.nodes[name].job = (cluster.time, cluster.time + hours * model.HOUR, hours * model.HOUR)
    cluster.nodes["n3"].job = (cluster.time + 99 * model.HOUR, cluster.time + 100 * model.HOUR, model.HOUR)
    cluster.start_run(places=1, drain_timeout=49 * model.HOUR)
    assert cluster.worked == ["n3", "n2", "n4", "n1"]


def test_a_name_skips_what_is_done_and_takes_up_what_failed():
    cluster = calm(4)
    cluster.done = {"n1", "n2"}
    cluster.nodes["n2"].reason = claims.Claim(claims.MAINTENANCE, "x", "kernel", failed_step="check").text()
    cluster.nodes["n3"].reason = claims.Claim(claims.MAINTENANCE, "x", "firmware", failed_step="tasks").text()
    run = cluster.start_run(name="kernel", drain_timeout=49 * model.HOUR)
    assert sorted(cluster.worked) == ["n2", "n4"]
    assert "Other work left it so" in run.window.hosts["n3"].message
    assert cluster.done == {"n1", "n2", "n4"}


@pytest.mark.parametrize("reason", ["rolling maintenance", "FAILED (tasks): rolling maintenance"])
def test_a_drain_of_release_1_1_is_taken_up(reason):
    cluster = calm(1)
    cluster.nodes["n1"].reason = reason
    cluster.start_run(drain_timeout=49 * model.HOUR)
    assert (cluster.worked, cluster.nodes["n1"].reason) == (["n1"], None)


@pytest.mark.parametrize(("places", "factor"), [(50, 4), (1, 10)])
def test_the_window_needs_far_fewer_simulated_days_than_fixed_batches(places, factor):
    assert factor * model.days_with_a_window(500, places, 0) <= model.days_with_fixed_batches(500, places, 0)


def test_the_tasks_that_choose_grow_slower_than_the_square_of_the_hosts():
    few, many = (model.Run(model.Cluster(size, 0), Settings(drain_timeout=10**6)).play() for size in (50, 200))
    assert many.gates / 200 < 1.8 * few.gates / 50
