"""Passwords in URLs. They are masked before anything reads or records a command's output."""

import re

MASK = "********"

# After the colon comes a password, unless it is a port. A query string can hold one too.
_PASSWORD = re.compile(
    r"(?i)(://[^\s/:<>\"\\]{0,200}:)(?![0-9]+/)[^\s<>\"]{1,500}?(?=@[^\s@/<>\",;]*(?![^\s/<>\",;]))"
    r"|([?&;](?:password|passwd|pwd|secret|(?:access_)?token|api_?key)=)[^\s&<>\",;\\]+"
)


def masked_text(text: str) -> str:
    if "://" not in text:
        return text
    return re.sub(
        r"://[^\s<>\"]+",
        lambda url: _PASSWORD.sub(lambda match: (match.group(1) or match.group(2)) + MASK, url.group()),
        text,
    )
