ARG BASE=python:3.13-slim-bookworm

# Numba compiles for the very CPU that it runs on, and compiles again on any other. Naming a baseline instead lets the
# kernels built here run on every machine. On amd64 that is AVX2, which polars needs anyway.
FROM ${BASE} AS base-amd64
ENV NUMBA_CPU_NAME=x86-64-v3

FROM ${BASE} AS base-arm64
ENV NUMBA_CPU_NAME=generic

# hadolint ignore=DL3006
FROM base-${TARGETARCH} AS base
ENV NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/opt/kernels \
    PATH=/opt/venv/bin:$PATH


FROM base AS build
WORKDIR /source
COPY requirements/serve.txt .
RUN python3 -m venv /opt/venv && pip install --no-cache-dir --no-deps -r serve.txt
COPY . .
# Numba checks the sources' times, of which an image keeps only whole seconds. It also wants its cache writable.
RUN pip install --no-cache-dir --no-deps . \
    && pip uninstall --yes pip \
    && find /opt/venv/lib -path '*/alphatree_engine/*.py' -exec touch --date="@$(date +%s)" {} + \
    && alphatree compile \
    && find /opt/kernels -type d -exec chmod g+w {} +


FROM base
RUN useradd --uid 10001 --gid 0 --no-create-home alphatree && install -d --owner=10001 --mode=775 /data
COPY --from=build /opt /opt
USER 10001:0
# With no ALPHATREE_DATABASE_URL, the SQLite file is here.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s \
    CMD ["python3", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); sys.exit(c.getresponse().status != 200)"]
CMD ["alphatree", "serve", "--host", "0.0.0.0"]
