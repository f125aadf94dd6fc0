"""A wrong configuration stops the start with exit status 2, and says where and why."""

import pytest
from support.daemon import podpool

POOL = """\
backend: local
pools:
  a:
    max: 3
    worker: {command: [sleep, 600]}
"""

MISTAKES = {
    "misspelt key": (POOL + "lisen: x\n", ":6: lisen: unknown key; did you mean 'listen'?"),
    "misspelt pool key": (
        POOL + "    shrinkdelay: 1s\n",
        ":6: pools.a.shrinkdelay: unknown key; did you mean 'shrinkDelay'?",
    ),
    "misspelt worker key": (
        POOL.replace("command", "comand"),
        ":5: pools.a.worker.comand: unknown key; did you mean 'command'?",
    ),
    "misspelt value": (POOL.replace("local", "locl"), ":1: backend: unknown value 'locl'; did"),
    "no max": (POOL.replace("max: 3", "min: 0"), ":3: pools.a.max: is required"),
    "wrong type": (POOL.replace("3", "many"), ":4: pools.a.max: must be a whole number"),
    "min over max": (POOL + "    min: 4\n", ":6: pools.a.min: must not exceed max (3)"),
    "bad duration": (POOL + "    shrinkDelay: soon\n", ":6: pools.a.shrinkDelay: 'soon' is not"),
    "bad quantity": (POOL.replace("]}", "], memory: 2GB}"), ":5: pools.a.worker.memory: '2GB'"),
    "repeated key": (POOL + "    max: 4\n", ":6: max: this key is given twice"),
    "open quote": (POOL + 'listen: "x\n', ":6: a quote is never closed"),
    "empty file": ("", "the configuration is empty"),
    "empty selector": (POOL + '    selector: ""\n', ":6: pools.a.selector: an empty selector"),
    "own pods not selected": (POOL + "    selector: gpu\n", ":6: pools.a.selector: 'gpu' does not"),
    "pools overlap": (
        POOL + "  b: {max: 1, selector: '!x', worker: {command: [x]}}\n",
        ":6: pools.b.selector: '!x' also matches the pods of pool 'a'",
    ),
    "long pool name": (POOL.replace(" a:", f" {'a' * 64}:"), "a pool's name is 1 to 63"),
    "two templates": (POOL + "    templateFile: x\n", "cannot be combined with `templateFile`"),
    "missing template file": (
        POOL.replace("worker: {command: [sleep, 600]}", "templateFile: absent.yaml"),
        ":5: pools.a.templateFile: cannot read",
    ),
    "restarting workers": (
        POOL.replace(
            "worker: {command: [sleep, 600]}",
            "template: {spec: {restartPolicy: Always, containers: [{name: w, command: [x]}]}}",
        ),
        ":5: pools.a.template.spec.restartPolicy: with Always",
    ),
    "missing token file": (POOL + "auth: {tokens: [{file: absent}]}\n", ":6: auth.tokens[0].file"),
    "token for no such pool": (
        POOL + "auth: {tokens: [{file: token, pools: [b]}]}\n",
        ":6: auth.tokens[0].pools[0]: there is no pool 'b'",
    ),
    "token whose pools are commented out": (
        POOL + "auth:\n  tokens:\n    - file: token\n      pools:\n      # - a\n",
        ":9: auth.tokens[0].pools: has no value",
    ),
    "not a certificate": (POOL + "tls: {certFile: token, keyFile: token}\n", "is not valid PEM"),
    "deep nesting": (POOL + "x-a: " + "[" * 5000 + "]" * 5000, ":6: nested over 64 levels"),
    "anchor in itself": (POOL + "x-a: &a [*a]\n", "an anchor contains itself"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_reported_with_its_place_and_cause(tmp_path, mistake):
    text, expected = MISTAKES[mistake]
    (tmp_path / "token").write_text("secret")
    file = tmp_path / "pools.yaml"
    file.write_text(text)
    result = podpool(
        "serve", "--config", file, "--listen", "127.0.0.1:0", "--state-dir", tmp_path, timeout=30
    )
    assert result.returncode == 2
    assert expected in result.stderr
    assert str(tmp_path) in result.stderr


def test_listening_beyond_loopback_needs_tokens(tmp_path):
    file = tmp_path / "pools.yaml"
    # An address reserved for documentation, which no machine can bind.
    file.write_text(POOL + "listen: 203.0.113.1:8780\n")
    result = podpool("serve", "--config", file, "--state-dir", tmp_path)
    assert result.returncode == 2
    assert f"{file}:6: listen: listening on 203.0.113.1:8780 needs `auth.tokens`" in result.stderr


def test_a_missing_configuration_or_cluster_is_named(tmp_path):
    nowhere = {"HOME": str(tmp_path), "KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": ""}
    missing = podpool("serve", "--config", tmp_path / "absent.yaml", env=nowhere)
    assert missing.returncode == 2 and "absent.yaml: No such file" in missing.stderr
    no_cluster = podpool("serve", "--listen", "127.0.0.1:0", env=nowhere)
    assert no_cluster.returncode == 2 and "no cluster is configured" in no_cluster.stderr
