# One image for the API, the dispatcher, the workers and Flower. Build it from the repository's root.
FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential libmariadb-dev pkg-config
RUN python -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements.txt ./
RUN pip install --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY taskhub taskhub
RUN pip install --no-deps .

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends libmariadb3 && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home taskhub && install --directory --owner taskhub --group taskhub --mode 700 /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 TASKHUB_HOME=/data
WORKDIR /app
COPY --chown=taskhub deploy/*.py deploy/
COPY --chown=taskhub tasks tasks
USER 10001
EXPOSE 8000
CMD ["taskhub", "serve", "--bind", "0.0.0.0:8000"]
