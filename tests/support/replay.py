"""Plays recorded requests again. An answer may gain fields, but keeps each one and its value."""

from functools import partial

from .waiting import until

# These keep only their type.
OF_THE_RUN = {"namespace", "created", "time", "uid", "silentSeconds"}
# Text for people, which may be reworded or added.
PROSE = {"detail", "message", "reason"}
CODES = {("shortfall", "reason"), ("leaving", "reason")}
# A change is answered once it is stored, so its answer may or may not show what follows from it.
CONSEQUENCES = {"workers", "shortfall", "share", "variants", "leaving", "code"}


def replay(daemon, exchanges, pods, ignoring=frozenset()):
    """`pods` are those that were restored. Any other has a new name in each run."""

    def play(exchange, loose):
        request = [exchange[key] for key in ("method", "path", "body")]
        reply = daemon.request(*request, token=exchange.get("token"))
        refused = reply.status if reply.status >= 300 else None
        assert refused == exchange.get("refused"), f"{request}: {reply.status} {reply.text}"
        if exchange["answer"] is not None:
            found = Comparison(pods, loose, ignoring).differences(reply.json, exchange["answer"])
            assert not (lines := list(found)), "\n".join([str(request), *lines])
        return True

    until(lambda: not any(pool["held"] for pool in daemon.get("/v1/pools").ok["pools"]))
    for exchange in exchanges:
        if exchange["method"] == "GET":
            until(partial(play, exchange, OF_THE_RUN), what="the recorded answer")
        else:
            play(exchange, OF_THE_RUN | CONSEQUENCES)


class Comparison:
    def __init__(self, pods, loose, ignored):
        self.pods = pods
        self.loose = loose
        self.ignored = ignored

    def differences(self, new, old, path=("answer",)):
        key, place = path[-1], ".".join(path)
        is_prose = key in PROSE and path[-2:] not in CODES
        exact = self.loose.isdisjoint(path) and not is_prose
        # Failures are kept in memory alone.
        if key in self.ignored or (key == "failures" and new == []):
            return
        if not exact and (old is None or (new is None and key in CONSEQUENCES)):
            return
        if type(new) is not type(old):
            yield f"{place} is {new!r}, and was {old!r}"
        elif isinstance(old, dict):
            for name, value in old.items():
                if name in new:
                    yield from self.differences(new[name], value, (*path, name))
                else:
                    yield f"{place}.{name} is missing"
        elif isinstance(old, list):
            if exact and len(new) != len(old):
                yield f"{place} is {new!r}, and was {old!r}"
            for pair in zip(self._in_order(new), self._in_order(old), strict=False):
                yield from self.differences(*pair, path)
        elif exact and self._gist(new, path) != self._gist(old, path):
            yield f"{place} is {new!r}, and was {old!r}"

    def _gist(self, value, path):
        if (path[-1] == "pod" or path[-2:] == ("workers", "name")) and value not in self.pods:
            return value.rpartition("-")[0]
        return value

    def _in_order(self, items):
        """Pods are listed by age, which restoring them changes."""

        def restored_name(item):
            name = item.get("name") if isinstance(item, dict) else None
            return name if name in self.pods else ""

        return sorted(items, key=restored_name)
