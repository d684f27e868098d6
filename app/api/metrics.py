"""GET /metrics."""

import contextlib
from collections.abc import Iterator
from typing import get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from models.errors import Unavailable
from worker.records.types import LANES, Status
from worker.service import Service

BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

router = APIRouter(tags=["health"])


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service, self.registry = service, CollectorRegistry()
        self._latency = Histogram(
            "zorse_request_seconds", "Until the reply starts.", ["method", "route", "status"],
            buckets=BUCKETS_S, registry=self.registry,
        )  # fmt: skip
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def record(self, method: str, route: str, status: int, seconds: float) -> None:
        self._latency.labels(method, route, status).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        service, ready = self._service, False
        with contextlib.suppress(Unavailable):
            service.check_ready()
            ready = True
        yield GaugeMetricFamily("zorse_ready", "Whether /ready would give a 200.", ready)
        depth = GaugeMetricFamily("zorse_queue_depth", "Work that waits.", labels=["queue"])
        depth.add_metric(["calls"], len(service.room))
        with contextlib.suppress(Unavailable):  # The rest matters most when the database is down.
            counts = service.store.jobs.counts()
            jobs = GaugeMetricFamily("zorse_jobs", "On record.", labels=["kind", "status"])
            for kind in LANES:
                for status in get_args(Status):
                    jobs.add_metric([kind, status], counts.get((kind, status), 0))
            for lane in sorted(set(LANES.values())):
                kinds = (kind for kind in LANES if LANES[kind] == lane)
                depth.add_metric([lane], sum(counts.get((kind, "queued"), 0) for kind in kinds))
            yield jobs
        yield depth


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """For Prometheus."""
    content = generate_latest(request.app.state.metrics.registry)
    return Response(content, media_type=CONTENT_TYPE_LATEST)
