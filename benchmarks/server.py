"""The server under concurrent loopback clients: `python -m benchmarks.server DATA`."""

import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle, islice

import numpy as np

from benchmarks.measuring import QST, parser, show, timed
from qstransformer import Matcher
from qstransformer.data.pairs import read_pairs

CLIENTS = 64


def main() -> None:
    flags = parser(__doc__).parse_args()
    pairs = [pair[:2] for pair in read_pairs(flags.data / "tianchi/dev.csv")]
    matcher = Matcher.from_pretrained(flags.model)
    expected, rate = matcher.predict(pairs), 10 * len(pairs) / timed(matcher.predict, pairs * 10)[0]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def load(clients: int, batch: int, seconds: float) -> list[object]:
        starts = range(0, len(pairs) - batch + 1, batch)
        bodies = [(start, json.dumps({"pairs": pairs[start : start + batch]})) for start in starts]
        end = time.monotonic() + seconds

        def client(number: int) -> list[tuple[float, float]]:
            """The seconds of each request, and its largest difference from `Matcher`. An error raises."""
            connection, log = HTTPConnection("127.0.0.1", port), []
            for start, body in islice(cycle(bodies), number, None):
                if (sent := time.monotonic()) > end:
                    break
                connection.request("POST", "/score", body, {"Content-Type": "application/json"})
                scores = json.load(connection.getresponse())["scores"]
                log.append((time.monotonic() - sent, np.abs(scores - expected[start : start + batch]).max()))
            return log

        with ThreadPoolExecutor(clients) as pool:
            elapsed, log = timed(lambda: np.concatenate(list(pool.map(client, range(clients)))))
        served = len(log) * batch / elapsed
        latency = f"{1000 * np.median(log[:, 0]):.1f}"
        return [clients, batch, seconds, round(served), f"{served / rate:.0%}", latency, f"{log[:, 1].max():.0e}"]

    with subprocess.Popen([*QST, "serve", "--model", flags.model, "--port", str(port)]) as server:
        try:
            time.sleep(5)
            header = ["clients", "batch", "seconds", "pairs/s", "of `Matcher`", "median ms", "largest difference"]
            show(header, (load(*case) for case in [(1, 1, 3), (CLIENTS, 1, 10), (1, 256, 5), (CLIENTS, 256, 60)]))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
