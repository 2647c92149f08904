# `make up` writes the secrets into .env and starts this. Any TASKHUB_* setting can be added there; see docs/operations.md.
name: taskhub

x-service: &service
  restart: unless-stopped
  logging:
    driver: local  # it rotates, which the default does not

x-taskhub: &taskhub
  <<: *service
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [deploy/gunicorn/taskhub.env, .env]
  environment: &environment
    TASKHUB_DATABASE_URL: mysql://taskhub:${MYSQL_PASSWORD:?run make up}@mysql:3306/taskhub
    TASKHUB_BROKER_URL: amqp://taskhub:${RABBITMQ_PASSWORD:?run make up}@rabbitmq:5672/taskhub
    TASKHUB_SECRET_KEY: ${TASKHUB_SECRET_KEY:?run make up}
    TASKHUB_HOME: /data
    TASKHUB_LOG_FORMAT: ${TASKHUB_LOG_FORMAT:-json}
    # The rest of .env is passed on, for settings and for tasks' own use. These are kept back.
    ADMIN_PASSWORD: ""
    FLOWER_PASSWORD: ""
    GRAFANA_PASSWORD: ""
    METRICS_KEY: ""
    MYSQL_ROOT_PASSWORD: ""
    OPERATOR_KEY: ""
  volumes:
    - files:/data  # workers write stored files here, the API serves them, and the dispatcher deletes them
  depends_on:
    migrate: {condition: service_completed_successfully}
    rabbitmq: {condition: service_healthy}

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 2m

services:
  mysql:
    <<: *service
    image: mysql:8.4
    environment:
      MYSQL_DATABASE: taskhub
      MYSQL_USER: taskhub
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?run make up}
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?run make up}
      MYSQL_ROOT_HOST: localhost
    volumes:
      - mysql:/var/lib/mysql
      - ./deploy/mysql/taskhub.cnf:/etc/mysql/conf.d/taskhub.cnf:ro
    healthcheck:
      <<: *check
      # Over TCP: while the image first fills its volume, a temporary server answers on the socket.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
    stop_grace_period: 2m

  rabbitmq:
    <<: *service
    image: rabbitmq:4-management
    hostname: rabbitmq  # its data is filed under this name
    user: rabbitmq  # a health check run as root can create the Erlang cookie first, and lock the server out of it
    environment:
      RABBITMQ_DEFAULT_USER: taskhub
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run make up}
      RABBITMQ_DEFAULT_VHOST: taskhub
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - ./deploy/rabbitmq/taskhub.conf:/etc/rabbitmq/conf.d/20-taskhub.conf:ro
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]  # rabbitmq-diagnostics costs a second of CPU each time
    stop_grace_period: 1m

  migrate:
    <<: *taskhub
    command: [python, deploy/bootstrap.py]
    restart: "no"
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run make up}
      METRICS_KEY: ${METRICS_KEY:?run make up}
      OPERATOR_KEY: ${OPERATOR_KEY:?run make up}
    depends_on:
      mysql: {condition: service_healthy}

  api:
    <<: *taskhub
    command: [taskhub, serve, --bind, "0.0.0.0:8000"]
    depends_on:  # not on the broker: accepting a task takes only the database
      migrate: {condition: service_completed_successfully}
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
    stop_grace_period: 30s

  dispatcher:
    <<: *taskhub
    command: [taskhub, dispatcher]
    healthcheck: &probe
      <<: *check
      test: [CMD, taskhub, probe, --ready]
    stop_grace_period: 15s

  worker:
    <<: *taskhub
    command: [taskhub, worker, "--hostname=worker@%h", "--autoscale=${WORKER_AUTOSCALE:-8,1}"]
    healthcheck: *probe
    stop_grace_period: ${WORKER_STOP_GRACE:-10m}  # running tasks get this long to finish

  flower:
    <<: *taskhub
    command: [taskhub, flower, --address=0.0.0.0, --port=5555]
    environment:
      <<: *environment
      FLOWER_BASIC_AUTH: admin:${FLOWER_PASSWORD:?run make up}
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5555"]

  nginx:
    <<: *service
    image: nginxinc/nginx-unprivileged:stable-alpine
    ports: ["${HTTP_PORT:-8080}:8080"]
    volumes:
      - ./deploy/nginx/nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      api: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/health/live"]
    stop_grace_period: 30s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    secrets: [metrics_key]
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make up}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/taskhub.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  metrics_key:
    environment: METRICS_KEY

volumes:
  files:
  grafana:
  mysql:
  prometheus:
  rabbitmq:
