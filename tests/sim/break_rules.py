"""Checks that the simulation catches bugs, by putting each of these into a copy of the code.

usage: python3 tests/sim/break_rules.py [BUG...]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# What is broken: the file, the right code and the wrong code.
BUGS = {
    "usage is stored again after a lost reply": (
        "lib/control/usage_recorder.cpp",
        "if (includes(journal->head, batch_)) return on_batch_stored();",
        "",
    ),
    "a deposed leader stores its usage": (
        "lib/control/usage_recorder.cpp",
        "return last_days_ || !lack_of_authority_();",
        "return true;",
    ),
    "a lost reply frees its place": (
        "lib/pool/launches.cpp",
        "if (seen != nullptr && !seen->is_gone()) break;",
        "break;",
    ),
    "an unseen pod frees its place": (
        "lib/pool/launches.cpp",
        "if (seen != nullptr && seen->pod.uid == result.id) break;",
        "break;",
    ),
    "the busy list is ignored": (
        "lib/pool/replicas/replicas_state.cpp",
        "busy_.covers(worker) ? Claim::busy",
        "false ? Claim::busy",
    ),
    "a takeover forgets who is busy": (
        "lib/pool/replicas/busy_list.cpp",
        "list.known_idle_.emplace();",
        "",
    ),
    "a pod that looks pending is deleted unchecked": (
        "lib/pool/plan.cpp",
        "for_not_starting ? Plan::Precondition::unchanged : precondition",
        "Plan::Precondition::none",
    ),
    "a shrink ignores its own deletes": (
        "lib/pool/worker.hpp",
        "occupies() && removal == Removal::none && !is_retired()",
        "occupies() && !is_retired()",
    ),
    "foreign pods are members": ("lib/pool/pool_events.cpp", "if (pod.owned)", "if (false)"),
    "a request is answered unstored": (
        "lib/control/ledger.cpp",
        "result.outcome == WriteOutcome::done",
        "result.outcome == WriteOutcome::done || result.failed()",
    ),
    "a departure counts again": (
        "lib/pool/replicas/requests.cpp",
        "if (named_before(intent, worker)) continue;",
        "",
    ),
    "a shrunk worker counts when named": (
        "lib/pool/replicas/requests.cpp",
        "departure.vacancy == Departure::Vacancy::left_a_gap &&",
        "",
    ),
    "a leader outstays its lease": (
        "lib/election/elector.cpp",
        "renewed_at_ + renew_deadline()",
        "renewed_at_ + 1h",
    ),
    "finished pods stay": (
        "lib/pool/roster.cpp",
        "pod.phase == Phase::succeeded || stale",
        "stale",
    ),
    "a repeated block starts anew": (
        "lib/pool/blocks/records.cpp",
        "block.command_hash) return false;",
        "block.command_hash) return known->second = block, true;",
    ),
    "a busy leaver goes before its deadline": (
        "lib/pool/replicas/leave_reasons.cpp",
        "calendar.has_come(*leave->deadline)",
        "true",
    ),
    "replacements pass max": (
        "lib/pool/replicas/variants.cpp",
        "return std::min(most, policy().max);",
        "return 2 * most;",
    ),
    "a worker on a lost node counts as running": (
        "lib/pool/roster.cpp",
        "worker.stays() && worker.pod.node_lost",
        "false",
    ),
    "a cut-off leader keeps its callers": (
        "lib/election/routing.cpp",
        "return status != 503 && role != Leadership::Role::lapsed_leader;",
        "return true;",
    ),
    "tokens go to a leader whose lease has run out": (
        "lib/election/elector.cpp",
        "current = runtime_.now() < runs_until_",
        "current = runtime_.now() < expires_at_",
    ),
    "a request that was given up is replayed": (
        "lib/election/routing.cpp",
        "demand == Demand::given_up",
        "false",
    ),
    "a call's number is ignored": (
        "lib/pool/replicas/hold.cpp",
        "*caller.sequence < latest_of(caller.name, *hold)",
        "false",
    ),
    "a takeover forgets the hold": (
        "lib/control/replicas_controller.cpp",
        "const Instant since = outages().last();",
        "const Instant since;",
    ),
}


def verdict(copy):
    build = ["cmake", "--build", "build", "--target", "simulation"]
    subprocess.run(build, cwd=copy, check=True, stdout=subprocess.DEVNULL)
    run = subprocess.run([copy / "build/tests/simulation"], capture_output=True, text=True)
    if run.returncode < 0:
        return "a broken invariant ended it"
    return next((line for line in run.stdout.splitlines() if "replay with" in line), None)


def main():
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "podpool"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
        subprocess.run(["./dev", "build"], cwd=copy, check=True, stdout=subprocess.DEVNULL)
        for bug in sys.argv[1:] or BUGS:
            name, right, wrong = BUGS[bug]
            source = (copy / name).read_text()
            assert source.count(right) == 1, f"{name} no longer has `{right}` exactly once"
            (copy / name).write_text(source.replace(right, wrong))
            caught = verdict(copy)
            (copy / name).write_text(source)
            print(f"{bug}: {caught or 'NOT CAUGHT'}", flush=True)
            missed += caught is None
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
