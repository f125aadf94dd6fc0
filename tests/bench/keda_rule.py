"""KEDA's documented rule, with that of the HPA which it makes, over a real Deployment."""

import math
import time
from dataclasses import dataclass

HPA_PERIOD_S = 15  # A flag of the controller manager, which a managed cluster does not offer.
HPA_TOLERANCE = 0.1


@dataclass(frozen=True)
class KedaSettings:
    polling_s: float = 30
    cooldown_s: float = 300
    stabilization_s: float = 300
    limits_growth: bool = True


class KedaRule:
    """For one task on each pod. KEDA goes between 0 and 1, and the HPA does the rest."""

    def __init__(self, settings, most, figure, chance):
        self.settings, self.most, self.figure = settings, most, figure
        self.replicas = 0
        now = time.monotonic()
        self.poll_at = now + chance.uniform(0, settings.polling_s)
        self.hpa_at = now + chance.uniform(0, HPA_PERIOD_S)
        self.active_at = -math.inf
        self.advice = []

    def advance(self, now):
        if now >= self.poll_at:
            self.poll_at += self.settings.polling_s
            self.poll(now)
        if now >= self.hpa_at:
            self.hpa_at += HPA_PERIOD_S
            if self.replicas:
                self.resize(now)
        return self.replicas

    def poll(self, now):
        if self.figure() > 0:
            self.active_at = now
            self.replicas = max(self.replicas, 1)
        elif now - self.active_at > self.settings.cooldown_s:
            self.replicas = 0

    def resize(self, now):
        figure = self.figure()
        wanted = self.replicas if abs(figure / self.replicas - 1) <= HPA_TOLERANCE else figure
        window = self.settings.stabilization_s
        self.advice = [(at, pods) for at, pods in self.advice if now - at < window] + [
            (now, wanted)
        ]
        if wanted < self.replicas:
            wanted = min(self.replicas, max(pods for _, pods in self.advice))
        elif self.settings.limits_growth:
            wanted = min(wanted, max(self.replicas + 4, 2 * self.replicas))
        self.replicas = max(1, min(wanted, self.most))
