# Coverslip on several containers. docs/operation.md says what to put in .env.
name: coverslip

x-coverslip: &coverslip
  image: coverslip
  pull_policy: never  # `prepare` builds it
  user: "10001"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  # These win over env_file, so each that .env may set takes its value from there.
  environment:
    COVERSLIP_DATA: /data
    COVERSLIP_PUBLIC_URL: ${COVERSLIP_PUBLIC_URL:-http://127.0.0.1:8000}
    COVERSLIP_OTHER_HOSTS: web,${COVERSLIP_OTHER_HOSTS:-}
    COVERSLIP_SECRET_KEY: ${COVERSLIP_SECRET_KEY:?Make one with openssl rand -hex 32}
    DATABASE_URL: ${DATABASE_URL:-postgres://coverslip:${POSTGRES_PASSWORD:?Make one with openssl rand -hex 32}@postgres:5432/coverslip}
    REDIS_URL: ${REDIS_URL:-redis://:${REDIS_PASSWORD:?Make one with openssl rand -hex 32}@redis:6379/0}
    COVERSLIP_S3_URL: ${COVERSLIP_S3_URL:-http://storage:8333}
    COVERSLIP_S3_BUCKET: ${COVERSLIP_S3_BUCKET:-coverslip}
    COVERSLIP_S3_ACCESS_KEY: ${COVERSLIP_S3_ACCESS_KEY:-coverslip}
    COVERSLIP_S3_SECRET_KEY: ${COVERSLIP_S3_SECRET_KEY:-${STORAGE_PASSWORD:?Make one with openssl rand -hex 32}}
  depends_on:
    prepare: {condition: service_completed_successfully}

x-often: &often {interval: 30s, timeout: 20s, retries: 3, start_period: 60s, start_interval: 2s}

x-worker: &worker
  <<: *coverslip
  # A volume of its own for each container's scratch files. A job that is stopped starts again elsewhere.
  volumes: [/data]
  stop_grace_period: 1m
  healthcheck: {<<: *often, test: [CMD, coverslip, service, check, worker]}

services:
  web:
    <<: *coverslip
    command: [coverslip, service, web, --host, 0.0.0.0, --port, "8000"]
    # Only this machine's proxy, which adds TLS, can reach it.
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["incoming:/data"]
    ulimits: {nofile: 65536}
    healthcheck: {<<: *often, test: [CMD, coverslip, service, check, web, --port, "8000"]}

  worker-quick:
    <<: *worker
    command: [coverslip, service, worker, quick, --concurrency, "2"]

  worker-analysis:
    <<: *worker
    command: [coverslip, service, worker, analysis]
    cpu_shares: 256  # of 1024, so that the site answers while analyses take every core

  worker-long:
    <<: *worker
    command: [coverslip, service, worker, long, import]
    cpu_shares: 256

  scheduler:
    <<: *coverslip
    command: [coverslip, service, scheduler]
    healthcheck: {<<: *often, test: [CMD, coverslip, service, check, scheduler]}

  prepare:
    <<: *coverslip
    build: .
    command: [coverslip, service, prepare]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      storage: {condition: service_healthy}

  postgres:
    image: pgvector/pgvector:pg18
    user: postgres
    restart: unless-stopped
    # By default a failed statement is logged with its values, which may be a patient's.
    command: [postgres, --jit=off, --shared_buffers=512MB, --work_mem=32MB, --random_page_cost=1.5,
              --log_error_verbosity=terse, --log_min_error_statement=panic]
    shm_size: 2gb
    environment:
      POSTGRES_USER: coverslip
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck: {<<: *often, test: [CMD, pg_isready, --host, 127.0.0.1, --username, coverslip]}

  redis:
    image: redis:8
    user: redis
    restart: unless-stopped
    # It keeps nothing on disk: Postgres knows every queued job.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck: {<<: *often, test: [CMD-SHELL, redis-cli ping | grep -q PONG]}

  storage:
    image: chrislusf/seaweedfs:4.18
    user: "1000"
    restart: unless-stopped
    # Only its S3 port asks for a password, so the others listen inside the container alone.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
    environment:
      AWS_ACCESS_KEY_ID: coverslip
      AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?}
    volumes: ["files:/data"]
    healthcheck: {<<: *often, test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8333/healthz"]}

volumes:
  database:
  files:
  incoming:
