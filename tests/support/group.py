"""A daemon with profiles, and tokens whose text is their user's name."""

import yaml

from .daemon import ROOT
from .local import local_pool


def with_users(config, folder, *users):
    """Adds these users' tokens, and `admin` and `reader` for the operator."""
    tokens = {"admin": {}, "reader": {"readOnly": True}} | {user: {"user": user} for user in users}
    for name in tokens:
        (folder / f"{name}.token").write_text(name)
    entries = [{"file": str(folder / f"{name}.token")} | rest for name, rest in tokens.items()]
    return config | {"auth": config.get("auth", {}) | {"tokens": entries}}


def local_group(**profile):
    return {"backend": "local", "profiles": {"work": local_pool(**profile)}}


def example_group(dask="dask-in-process"):
    """With this one of its two profiles for Dask, under the name `dask`."""
    config = yaml.safe_load((ROOT / "config/group.yaml").read_text())
    config["profiles"] = {"dask": config["profiles"][dask], "parsl": config["profiles"]["parsl"]}
    return config


def make(daemon, name, user=None, profile="work", secrets=None, **parameters):
    body = {"profile": profile, "parameters": parameters, "secrets": secrets}
    return daemon.request("PUT", f"/v1/pools/{name}", body, token=user)


def pool_names(daemon, user=None):
    return [status["name"] for status in daemon.get("/v1/pools", token=user).ok["pools"]]
