"""Many clients at once, each checking that it gets the result of its own picture."""

import asyncio
import time
from typing import NamedTuple

import aiohttp

from tests.samples import saved, scene

PICTURES = 256


class Outcome(NamedTuple):
    wrong: int
    seconds: list[float]  # of each request
    per_second: float
    memory: list[int]  # bytes in all of Zorse's processes, after each tenth of the requests


def run_load(zorse, clients, requests, side, **fields):
    pictures = [saved(scene(side, side, seed)) for seed in range(PICTURES)]
    right = [zorse.translate(p, **fields).raise_for_status().content for p in pictures]
    assert len(set(right)) == PICTURES
    processes = [process for name in zorse.processes for process in zorse.family(name)]
    addresses = [str(api.base_url.join("/translate")) for api in zorse.clients.values()]
    numbers, seconds, memory, wrong = iter(range(requests)), [], [], []

    async def client(session, address):
        for number in numbers:
            form, started = aiohttp.FormData(fields), time.perf_counter()
            form.add_field("image", pictures[number % PICTURES], filename="a.png")
            async with session.post(address, data=form) as response:
                if await response.read() != right[number % PICTURES]:
                    wrong.append(number)
            seconds.append(time.perf_counter() - started)
            if len(seconds) % (requests // 10) == 0:
                memory.append(sum(process.memory_info().rss for process in processes))

    async def everyone():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(
                *(client(session, addresses[n % len(addresses)]) for n in range(clients))
            )

    started = time.perf_counter()
    asyncio.run(everyone())
    return Outcome(len(wrong), seconds, requests / (time.perf_counter() - started), memory)
