"""Sizes a pool of Celery workers. Run it as `python -m podpool.celery`."""
