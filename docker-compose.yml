# Postgres, the API and its workers. docs/deployment.md is the guide.

x-alphatree: &alphatree
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy
  environment: # More ALPHATREE_* settings go here.
    ALPHATREE_DATABASE_URL: postgresql://alphatree@postgres/alphatree
    # The password is kept out of the URL, where some characters would need escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?run `openssl rand -hex 32` and put POSTGRES_PASSWORD=its-output in the file .env}
    ALPHATREE_API_KEYS: ${ALPHATREE_API_KEYS:?run `openssl rand -hex 32` and put ALPHATREE_API_KEYS=its-output in the file .env}
    ALPHATREE_PREDICT_KEYS: ${ALPHATREE_PREDICT_KEYS:-}

services:
  api:
    <<: *alphatree
    command: [alphatree, serve, --host, 0.0.0.0, --no-worker]
    ports:
      - "${PUBLISH:-127.0.0.1:8000}:8000"

  worker:
    <<: *alphatree
    command: [alphatree, worker]
    healthcheck:
      disable: true # It has no port. The API's /metrics counts the workers that are alive.

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200]
    restart: unless-stopped
    environment:
      POSTGRES_USER: alphatree
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since a new database first starts on a socket alone and then restarts.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=alphatree]
      interval: 2s
      retries: 60

volumes:
  postgres:
