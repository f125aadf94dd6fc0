#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/demo-common.sh
source scripts/demo-common.sh

build_for_demo
need_conda celery python=3.12 celery redis-py redis-server

port=$(free_port)
say "Starting Redis"
start redis redis-server --bind 127.0.0.1 --port "$port" --save '' --dir "$work"
first_match redis '.*\(Ready to accept connections\).*'
export CELERY_BROKER_URL=redis://127.0.0.1:$port/0 CELERY_RESULT_BACKEND=redis://127.0.0.1:$port/1
export PYTHONPATH=$PYTHONPATH:$PWD/scripts

say "Starting the daemon with config/celery-local.yaml, whose workers are processes on this machine"
start_daemon config/celery-local.yaml

python scripts/demo_celery.py
show_what_podpool_did
