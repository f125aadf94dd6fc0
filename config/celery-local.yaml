# Celery workers as processes on this machine: no cluster needed. `./dev demo celery` runs this file,
# with the app of scripts/demo_celery.py and a Redis in CELERY_BROKER_URL.
backend: local
pools:
  tasks:
    max: 4
    scheduler: {kind: celery, app: demo_celery, shrinkDelay: 2s}
    worker:
      args: [celery, -A, demo_celery, worker, "--hostname=$(POD_NAME)", --pool=threads, --concurrency=2]
      gracePeriod: 5s  # Shorter than the demo's long task, which is never interrupted.
