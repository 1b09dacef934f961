"""Passwords in URLs."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.secrets import masked_text
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import without_passwords


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://ann:hunter2@db/x", "https://ann:********@db/x"),
        (
            "a=redis://:hunter2@db:6379,b=amqp://bob:p@ss:w/rd@mq",
            "a=redis://:********@db:6379,b=amqp://bob:********@mq",
        ),
        ("<c>mysql://ann:12345@db</c>", "<c>mysql://ann:********@db</c>"),
        ("https://db/write?db=a&password=hunter2&u=ann", "https://db/write?db=a&password=********&u=ann"),
        ("http://db:9200/x?mail=ann@example.org ssh://git@host", None),
        ("password=not-in-a-url ann:x@y", None),
    ],
)
def test_only_the_password_is_masked_wherever_a_chunk_ends(text, masked):
    assert masked_text(text) == (masked or text)
    for cut in range(len(text)):
        assert b"".join(without_passwords(iter([text[:cut].encode(), text[cut:].encode()]))).decode() == (
            masked or text
        )
