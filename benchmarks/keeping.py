"""Keeping finished work, so that a long benchmark goes on after an interruption."""

import json

from swarmsim.support.files import write_text


def kept_in(path, work):
    """What `work()` returns, as JSON holds it. It is called only if the file does not exist."""
    if not path.exists():
        write_text(path, json.dumps(work()))
    return json.loads(path.read_text())
