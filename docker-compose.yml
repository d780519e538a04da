# Temporal on PostgreSQL, its web UI (http://127.0.0.1:8233), and Trailhound workers.
#
#   docker compose up --detach --scale worker=3
#   export TEMPORAL_ADDRESS=127.0.0.1:7233
#   export TRAILHOUND_STORE=postgresql://trailhound:trailhound@127.0.0.1:5432/trailhound
#   trailhound crawl example.com
#
# Needs Compose 2.24 or later. Set POSTGRES_PASSWORD (letters and digits) before the first start.
# Put TRAILHOUND_SECRET_* and any other variable for the workers in a file `.env` beside this one.
name: trailhound

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    # Temporal's four services keep pools of their own, and so does each worker.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: trailhound
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-trailhound}
      POSTGRES_DB: trailhound
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image's temporary first-start server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trailhound]
      interval: 2s
      retries: 60

  # Makes or upgrades Temporal's two databases. Safe to repeat.
  temporal-schema:
    image: temporalio/admin-tools:1.31.0
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      SQL_PASSWORD: *password
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u trailhound --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      temporal-schema:
        condition: service_completed_successfully
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: trailhound
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - source: temporal
        target: /etc/temporal/dynamic.yaml
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 2s
      retries: 60

  # Keeps trying, because the server's port opens a little before it can answer.
  temporal-namespace:
    image: temporalio/admin-tools:1.31.0
    depends_on:
      temporal:
        condition: service_healthy
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        for try in $$(seq 60); do
          temporal operator namespace describe --namespace default && exit
          temporal operator namespace create --namespace default || true
          sleep 2
        done
        exit 1

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal:
        condition: service_healthy
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports:
      - 127.0.0.1:8233:8080

  # Each serves Prometheus metrics on port 9090 of the Compose network.
  worker:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 60s
    depends_on:
      temporal-namespace:
        condition: service_completed_successfully
    extra_hosts:
      - host.docker.internal:host-gateway
    # Compose cannot pass on variables by prefix, so secrets come from this file.
    env_file:
      - path: .env
        required: false
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TRAILHOUND_STORE: postgresql://trailhound:${POSTGRES_PASSWORD:-trailhound}@postgres:5432/trailhound
      # Inside a container, 127.0.0.1 is the container itself.
      OLLAMA_BASE_URL: ${OLLAMA_BASE_URL:-http://host.docker.internal:11434/v1}
      # Passed on from your shell or `.env`, where they are set.
      TRAILHOUND_ALLOW_PRIVATE:
      TRAILHOUND_KEEP_PAGES_DAYS:
      TRAILHOUND_ROLLOVER_EVENTS:
      ANTHROPIC_API_KEY:
      GEMINI_API_KEY:
      GOOGLE_API_KEY:
      OPENAI_API_KEY:
      OPENAI_ORG_ID:
      OPENAI_PROJECT_ID:
      OPENAI_COMPATIBLE_BASE_URL:
      OPENAI_COMPATIBLE_API_KEY:
      OLLAMA_API_KEY:
      OLLAMA_CONTEXT_LENGTH:

configs:
  temporal:
    content: |
      frontend.enableServerVersionCheck: [{value: false}]
      system.enableActivityEagerExecution: [{value: true}]
      history.transferProcessorMaxPollRPS: [{value: 1000}]

volumes:
  postgres:
