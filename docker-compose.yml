# PostgreSQL, an MLflow server, and a sync that keeps a folder of training output imported. See docs/deployment.md.
#
#   ARCHIVE=/data/runs POSTGRES_PASSWORD=... docker compose up --detach

services:
  postgres:
    image: postgres:15.14-bookworm
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image first starts a server that only listens on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 12
    restart: unless-stopped

  mlflow:
    # This project's image holds MLflow and a PostgreSQL driver; MLflow's plain image lacks the driver.
    build: .
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=2
      - --backend-store-uri=postgresql+psycopg://mlflow@postgres:5432/mlflow
      - --artifacts-destination=/artifacts
      # This replaces the default list, which would refuse the name that the sync calls the server by.
      - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
    environment:
      PGPASSWORD: *password # Outside the URI, it needs no escaping and shows in no process list.
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    volumes:
      - artifacts:/artifacts
    healthcheck:
      # A real query under the name that the sync uses: /health would pass without the database or the host check.
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.urlopen("http://mlflow:5000/api/2.0/mlflow/experiments/search?max_results=1")
      interval: 10s
      start_period: 120s
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped

  sync:
    build: .
    init: true
    command:
      - sh
      - -c
      # Status 1 means that one file failed and the rest went on, which leaves the service healthy.
      - |
        while true; do
          mlflow-backfill sync /archive \
            --tracking-uri http://mlflow:5000 --backend-store-uri postgresql://mlflow@postgres:5432/mlflow
          if [ $$? -le 1 ]; then rm -f /cache/failing; else touch /cache/failing; fi
          sleep "$$SYNC_INTERVAL"
        done
    environment:
      PGPASSWORD: *password
      MLFLOW_EXPERIMENT_NAME: ${EXPERIMENT:-backfill}
      SYNC_INTERVAL: ${SYNC_INTERVAL:-600}
      TZ: ${TZ:-UTC}
      XDG_CACHE_HOME: /cache
    volumes:
      - type: bind
        source: ${ARCHIVE:?name the folder of training output}
        target: /archive
        read_only: true
      - cache:/cache
    healthcheck:
      test: [CMD, test, "!", -e, /cache/failing]
      interval: 60s
    depends_on:
      mlflow:
        condition: service_healthy
    restart: unless-stopped

volumes:
  database:
  artifacts:
  cache:
