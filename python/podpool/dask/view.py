"""What a cluster object shows of its pools."""

from collections.abc import Iterator, Mapping
from html import escape

from .protocol import Report


def worker_names(report: Report, pods: list[str]) -> set[str]:
    """A pod stands for its workers until they connect."""
    return {name for pod in pods for name in report["pods"][pod] or [pod]}


def planned_names(pool: str, report: Report) -> set[str]:
    """The workers of as many pods as the target, with stand-ins for pods that have no name yet."""
    target = report["status"]["target"] if report["status"] else 0
    staying = [pod for pod in report["pods"] if pod not in report["leaving"]]
    staying.sort(key=lambda pod: not report["pods"][pod])
    unnamed = {f"{pool}-unnamed-{number}" for number in range(target - len(staying))}
    return worker_names(report, staying[:target]) | unnamed


def as_text(reports: Mapping[str, Report]) -> str:
    return "; ".join(
        f"pool {pool}: target={target}, running={running}" + (why and f", {why}")
        for pool, target, running, why in _rows(reports)
    )


def as_html(reports: Mapping[str, Report]) -> str:
    def row(tag: str, cells: tuple[str, ...]) -> str:
        cell = '<{0} style="text-align: left">{1}</{0}>'
        return f"<tr>{''.join(cell.format(tag, escape(text)) for text in cells)}</tr>"

    rows = "".join(row("td", cells) for cells in _rows(reports))
    return f"<table>{row('th', ('Pool', 'Target', 'Running', 'Shortfall'))}{rows}</table>"


def _rows(reports: Mapping[str, Report]) -> Iterator[tuple[str, str, str, str]]:
    for pool, report in reports.items():
        status = report["status"]
        counts = (status["target"], status["workers"]["running"]) if status else ("?", "?")
        yield pool, str(counts[0]), str(counts[1]), "; ".join(report["notices"])
