"""A slow network on the loopback interface, for trying labs as Colab and Binder serve them."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass


@dataclass
class Network:
    """`round_trip` is in seconds, and may be changed at any time. `carried` counts bytes."""

    round_trip: float = 0.0
    carried: int = 0
    port: int = 0


@contextmanager
def relay(port: int) -> Iterator[Network]:
    """Pass connections from the network's own port on to `port`, late but in order."""
    network = Network()

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        there = _carry(reader, far_writer, network)
        back = _carry(far_reader, writer, network)
        with suppress(asyncio.CancelledError):  # the relay is closing
            await asyncio.gather(there, back)

    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(connect, "127.0.0.1", 0))
        network.port = server.sockets[0].getsockname()[1]
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield network
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


async def _carry(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, network: Network
) -> None:
    loop = asyncio.get_running_loop()
    arrival = 0.0
    with suppress(ConnectionError):
        while data := await reader.read(1 << 20):
            network.carried += len(data)
            arrival = max(arrival + 1e-6, loop.time() + network.round_trip / 2)
            loop.call_at(arrival, writer.write, data)
    loop.call_at(max(arrival + 1e-6, loop.time()), writer.close)
