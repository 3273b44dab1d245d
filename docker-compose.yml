# A department's server. docs/server.md says how to start it.
name: skillsight

x-skillsight: &skillsight
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    SKILLSIGHT_DATABASE_URL: ${SKILLSIGHT_DATABASE_URL:-postgresql://skillsight:${POSTGRES_PASSWORD:?set it in .env, as docs/server.md shows}@postgres:5432/skillsight}
    SKILLSIGHT_BROKER_URL: ${SKILLSIGHT_BROKER_URL:-redis://:${REDIS_PASSWORD:?set it in .env, as docs/server.md shows}@redis:6379/0}
    SKILLSIGHT_PUBLIC_URL: ${SKILLSIGHT_PUBLIC_URL:-http://localhost:8000}
    # A proxy on the host reaches the container from Docker's bridge network, or Docker Desktop's gateway.
    SKILLSIGHT_TRUSTED_PROXIES: ${SKILLSIGHT_TRUSTED_PROXIES:-172.16.0.0/12,192.168.65.0/24}
    SKILLSIGHT_WORKERS_PER_MACHINE: ${SKILLSIGHT_WORKERS_PER_MACHINE:-${WORKERS:-2}}
  env_file:
    - { path: .env, required: false }

x-after-migrating: &after-migrating
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: skillsight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/server.md shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=skillsight]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env, as docs/server.md shows}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      retries: 12

  migrate:
    <<: *skillsight
    command: [skillsight, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: [*skillsight, *after-migrating]
    command: [skillsight, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: [*skillsight, *after-migrating]
    command: [skillsight, worker]
    scale: ${WORKERS:-2}
    healthcheck:
      test: [CMD, skillsight, worker, --check]
      interval: 60s
      start_period: 30s

volumes:
  postgres:
  redis:
