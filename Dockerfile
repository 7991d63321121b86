ARG BASE=python:3.13-slim-bookworm

FROM ${BASE} AS base
ENV NUMBA_CACHE_DIR=/opt/kernels \
    NUMBA_CPU_FEATURES="" \
    PATH=/opt/venv/bin:$PATH


FROM base AS build
WORKDIR /source
COPY requirements/serve.txt .
RUN python3 -m venv /opt/venv && pip install --no-cache-dir --no-deps -r serve.txt
# Numba compiles for the very CPU that it runs on, and compiles again on any other. With a baseline named instead, the
# kernels built here serve on every machine. On amd64 that is AVX2, which polars needs anyway. ENV cannot depend on
# the architecture, so Python sets the name as it starts.
RUN if [ "$(uname -m)" = x86_64 ]; then cpu=x86-64-v3; else cpu=generic; fi \
    && site=$(python3 -c 'import site; print(site.getsitepackages()[0])') \
    && echo "import os; os.environ.setdefault('NUMBA_CPU_NAME', '$cpu')" > "$site/baseline_cpu.pth"
COPY . .
# Numba ignores a cache that it cannot write to.
RUN pip install --no-cache-dir --no-deps . \
    && pip uninstall --yes pip \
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
