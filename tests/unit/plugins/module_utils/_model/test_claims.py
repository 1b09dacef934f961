import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims

RUN = "3423fd-4fde-30b8"


@given(
    reason=st.text(st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp")), min_size=1, max_size=200),
    run=st.sampled_from([RUN, None]),
    step=st.sampled_from(["canary", None]),
    longest=st.sampled_from([79, None]),
)
def test_a_claim_survives_any_reason_and_a_scheduler_that_cuts_it(reason, run, step, longest):
    text = claims.Claim(claims.MAINTENANCE, reason, "w" * 20, run, step).text(longest)
    read = claims.read_claim([text[:longest]])
    assert (read.work, read.run, read.failed_step) == ("w" * 20, run, step)


@pytest.mark.parametrize("text", ["bad dimm", "rolling maintenance of the PDU", "see [ticket 12]", "health_check: x"])
def test_a_persons_reason_is_no_claim(text):
    assert claims.read_claim([text]) is None


def test_the_drains_of_release_1_1_are_claims_of_no_run():
    assert claims.read_claim(["FAILED (tasks): patch"], "patch") == (claims.MAINTENANCE, "patch", None, None, "tasks")
    assert claims.read_claim(["rolling maintenance"]) == (claims.MAINTENANCE, "rolling maintenance", None, None, None)
