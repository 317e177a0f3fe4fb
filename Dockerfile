FROM python:3.12.11-slim-bookworm

# MLflow is pinned because its server owns the database's schema: upgrading it is a step of its own.
COPY . /source
RUN pip install --no-cache-dir "/source[postgres,s3]" mlflow==3.19.0 && rm -r /source

CMD ["mlflow-backfill", "--help"]
