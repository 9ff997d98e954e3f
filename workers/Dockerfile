# The image of the workers and of the HTTP API.
# Built from the repository's root: docker build -f workers/Dockerfile .
FROM python:3.11-slim

RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[servers]"

RUN useradd --create-home kgrec
USER kgrec
WORKDIR /home/kgrec
# Made here, so that a volume that is mounted on the cache belongs to this user.
RUN mkdir .cache workspace
ENV KGREC_WORKSPACE=/home/kgrec/workspace NUMBA_CACHE_DIR=/home/kgrec/.cache/numba

CMD ["kgrec", "worker"]
