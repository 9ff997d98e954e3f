"""The Celery app that `kgrec worker` starts."""
