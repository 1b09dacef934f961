"""Runs a module on a transcript: every command of one real run, in order, with what it answered.

A command gets the answers that it got then, one after the other, and then the last again. Any other command fails.
Run as a script, this file is each of those commands.
"""

import json
import re
import sys
from pathlib import Path


def _general(argv):
    """A test job's name is random."""
    return re.sub(r"canary[0-9a-f]{8}", "canary", "\0".join(argv))


def install(transcript, folder):
    """Returns the transcript, whose commands are now in the folder."""
    data = json.loads(transcript.read_text())
    for program in {"qstat", "pbsnodes", "qdel", *(call["argv"][0] for call in data["calls"])}:
        script = f"#!/bin/sh\nexec '{sys.executable}' -IS '{__file__}' '{transcript}' '{folder}' {program} \"$@\"\n"
        (folder / program).write_text(script)
        (folder / program).chmod(0o755)
    (folder / "log").touch()
    return data


def calls(folder):
    return [json.loads(line) for line in (folder / "log").read_text().splitlines()]


def _answer(transcript, folder, *argv):
    answers = [
        call for call in json.loads(Path(transcript).read_text())["calls"] if _general(call["argv"]) == _general(argv)
    ]
    turn = sum(_general(earlier) == _general(argv) for earlier in calls(Path(folder)))
    with Path(folder, "log").open("a") as log:
        print(json.dumps(argv), file=log)
    if not answers:
        sys.exit(f"The transcript has no answer for {argv}")
    answer = answers[min(turn, len(answers) - 1)]
    sys.stdout.write(answer["stdout"])
    sys.stderr.write(answer["stderr"])
    sys.exit(answer["exit_code"])


if __name__ == "__main__":
    _answer(*sys.argv[1:])
