"""For tests of workers that their kubelet stops while nobody deletes them."""

from .kube import kubectl, pod_spec


def tidy_spec(**spec):
    """Its worker logs TERM when it gets that signal, and ends once /tmp/exit exists."""
    script = "trap 'echo TERM' TERM; while [ ! -e /tmp/exit ]; do sleep 0.2; done"
    return pod_spec(["sh", "-c", script], terminationGracePeriodSeconds=60, **spec)


def got_sigterm(ns, pod):
    return "TERM" in kubectl("-n", ns.name, "logs", pod)


def touch(ns, pod, path):
    # The command can die with the container that it ends.
    kubectl("-n", ns.name, "exec", pod, "--", "touch", path, check=False)


def reasons(pool):
    """Why each worker that is due to leave is so."""
    return {entry["name"]: entry["reason"] for entry in pool.status()["leaving"] if entry["due"]}
