"""The subprocess that samples one chain. pyjags is under the GPL, so no other module imports it.

The only argument is the file descriptor of the request socket. The process exits at the end of stdin.
"""

import os
import signal
import sys
from multiprocessing.connection import Connection
from types import ModuleType

# Resetting a monitor can cost as much as an iteration, so monitors accumulate up to this many values.
_MAX_MONITORED_VALUES = 200_000


def serve_requests(connection: Connection) -> None:
    """The first request is (code, data, initial_values), and each later one (draw_count, thin, monitors)."""
    # pyjags imports ArviZ, which takes seconds, for functions that this process does not call.
    sys.modules["arviz"] = ModuleType("arviz")
    # Imported after the fork, so that the supervising process stays small.
    import numpy as np
    import pyjags
    from pyjags.model import dict_from_jags

    code, data, initial_values = connection.recv()
    masked_values = {
        name: value if isinstance(value, str) else np.ma.masked_invalid(value)
        for name, value in initial_values.items()
    }
    console = pyjags.Model(code, data, masked_values, chains=1, adapt=0, progress_bar=False).console
    connection.send({})

    node_draws: dict[str, np.ndarray] = {}
    previous_thin = 1
    while True:
        draw_count, thin, monitors = connection.recv()
        value_count = sum(map(np.size, node_draws.values()))
        if not node_draws or thin != previous_thin or value_count > _MAX_MONITORED_VALUES:
            for node in node_draws:
                console.clearMonitor(node, "trace")
            for node in monitors:
                console.setMonitor(node, thin, "trace")
        console.update(draw_count * thin)
        node_draws = dict_from_jags(console.dumpMonitors("trace", False))
        previous_thin = thin
        # JAGS returns [..., draw, chain], and the reply is [draw, ...].
        new_draws = {node: np.asarray(draws)[..., -draw_count:, 0] for node, draws in node_draws.items()}
        connection.send({node: np.moveaxis(draws, -1, 0) for node, draws in new_draws.items()})


def main() -> None:
    """JAGS cannot be interrupted while it compiles, so it runs in a fork that this process can kill."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection = Connection(int(sys.argv[1]))
    if worker_pid := os.fork():
        connection.close()
        sys.stdin.buffer.read()
        os.kill(worker_pid, signal.SIGKILL)
        os.waitpid(worker_pid, 0)
        return
    try:
        serve_requests(connection)
    except EOFError, ConnectionError:
        pass
    except Exception as error:
        connection.send(" ".join(str(error).split()) or type(error).__name__)


if __name__ == "__main__":
    main()
