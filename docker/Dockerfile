FROM python:3.11-slim-bookworm

# For the CPU build of torch: --build-arg PIP_ARGS="--extra-index-url https://download.pytorch.org/whl/cpu"
ARG PIP_ARGS=""

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md /build/
COPY src /build/src
COPY flows /build/flows
COPY tasks /build/tasks
COPY configs /build/configs
COPY expectations /build/expectations
RUN pip install --no-cache-dir -c /build/constraints.txt "/build[dask,postgres]" $PIP_ARGS && rm -rf /build

RUN useradd --create-home --uid 1000 survflow \
    && install -d -o survflow -g survflow -m 700 /state /artifacts /out
USER survflow
WORKDIR /home/survflow
COPY prefect.yaml .

# The servers do not import survflow, so they need its telemetry switches here.
ENV DO_NOT_TRACK=1 \
    GX_ANALYTICS_ENABLED=false \
    MLFLOW_DISABLE_AGENT_HINT=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false

# The installed packages are read-only to this user.
ENV SURVFLOW_HOME=/state \
    NUMBA_CACHE_DIR=/home/survflow/.cache/numba \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/survflow/.cache/prefect-ui

CMD ["survflow", "--help"]
