"""The request loop and the timer that the Python backends of `buntai bench` share."""

import json
import os
import re
import sys
import time
from collections.abc import Callable


def time_calls(
    rewrite: Callable[[list[str]], list[str]], sources: list[str], call_size: int
) -> dict:
    """Times `rewrite` on `sources` in calls of `call_size` sentences, including tokenization."""
    start_time = time.perf_counter()
    texts = []
    for offset in range(0, len(sources), call_size):
        texts += rewrite(sources[offset : offset + call_size])
    return {"seconds": time.perf_counter() - start_time, "texts": texts}


def to_snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda match: "_" + match[0].lower(), name)


def serve_requests(*functions: Callable) -> None:
    """For each JSON request line on stdin, runs the function named by "call" and prints its result.

    The other keys of the request, converted to snake_case, are the keyword arguments.
    """
    functions_by_name = {function.__name__: function for function in functions}
    # Redirect library output, from Python or C, to stderr, so that it is not parsed as a response.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for line in sys.stdin.buffer:
        request = {to_snake_case(key): value for key, value in json.loads(line).items()}
        result = functions_by_name[request.pop("call")](**request)
        print(json.dumps(result), file=responses, flush=True)
