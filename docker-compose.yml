# The web app, a worker and PostgreSQL. Settings go in .env: see docs/deployment.md.
name: isogloss

x-environment: &environment
  ISOGLOSS_DATABASE_URL: postgresql://isogloss@database:5432/isogloss
  PGPASSWORD: ${POSTGRES_PASSWORD:?put a long random one in .env}
  ISOGLOSS_PUBLIC_URL: ${ISOGLOSS_PUBLIC_URL:-}
  ISOGLOSS_MAX_UPLOAD_MB: ${ISOGLOSS_MAX_UPLOAD_MB:-}
  ISOGLOSS_MAX_CORPUS_MB: ${ISOGLOSS_MAX_CORPUS_MB:-}
  ISOGLOSS_MAX_UNPACKED_MB: ${ISOGLOSS_MAX_UNPACKED_MB:-}
  ISOGLOSS_CLASSIFY_PER_MINUTE: ${ISOGLOSS_CLASSIFY_PER_MINUTE:-}

x-app: &app
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  environment: *environment
  volumes:
    - data:/data
    - downloads:/home/isogloss/.cache
  depends_on:
    database:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

x-worker: &worker
  <<: *app
  command: [isogloss, worker]
  cpu_shares: 128  # Against the others' 1024, so that listeners come before training.
  healthcheck:
    test: [CMD, isogloss, worker, --check]
    interval: 30s
    timeout: 10s
    start_period: 60s

services:
  web:
    <<: *app
    command: [isogloss, serve, --host, 0.0.0.0, --no-worker, --workers, "${WEB_PROCESSES:-2}"]
    environment:
      <<: *environment
      # The port is open to this machine alone, so only its proxy can arrive from Docker's networks.
      FORWARDED_ALLOW_IPS: 127.0.0.1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        # Its PyTorch is built for CUDA 12 too, and both also run on a driver for CUDA 13.
        EXTRAS: cuda12${EXTRAS:+,$EXTRAS}
    environment:
      <<: *environment
      ISOGLOSS_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: isogloss
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a long random one in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, isogloss]
      interval: 5s
      timeout: 5s
      start_period: 30s
    restart: unless-stopped

volumes:
  data:
  database:
  downloads:
