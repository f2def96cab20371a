# A team's stack. It needs POSTGRES_PASSWORD, PREFECT_PASSWORD and SURVFLOW_DATA; see docs/operations.md.
name: survflow

x-survflow: &survflow
  image: survflow:local
  pull_policy: build
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      PIP_ARGS: ${PIP_ARGS:-}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-patience: &patience
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 120s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: survflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host=127.0.0.1, --username=survflow, --dbname=studies]

  mlflow:
    <<: *survflow
    command: [mlflow, server, --host, 0.0.0.0, --port, "5000", --workers, "1", --artifacts-destination, /artifacts]
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg://survflow:${POSTGRES_PASSWORD}@postgres:5432/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["artifacts:/artifacts"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:5000/health')"]

  prefect:
    <<: *survflow
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://survflow:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: survflow:${PREFECT_PASSWORD:?choose a password}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:4200/api/health')"]

  worker:
    <<: *survflow
    command: [prefect, worker, start, --pool, survflow, --type, process, --with-healthcheck]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: survflow:${PREFECT_PASSWORD}
      PREFECT_LOGGING_EXTRA_LOGGERS: survflow
      PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
      PREFECT_WORKER_WEBSERVER_PORT: "8080"
      SURVFLOW_PREFECT_URL: http://prefect:4200/api
      SURVFLOW_MLFLOW_URI: http://mlflow:5000
      SURVFLOW_DATABASE_URL: postgresql+psycopg://survflow:${POSTGRES_PASSWORD}@postgres:5432/studies
    volumes:
      - state:/state
      - out:/out
      - ${SURVFLOW_DATA:?name the folder that holds your data and config.yaml}:/data:ro
    depends_on:
      mlflow: {condition: service_healthy}
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/health')"]

volumes:
  postgres:
  artifacts:
  state:
  out:
