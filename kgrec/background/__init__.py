"""Jobs that Celery workers run. The record store says what is to be done; the broker only wakes the workers."""
