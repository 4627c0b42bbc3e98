# `make up` writes .env with random secrets, and serves from SQLite on port 8000.
# `make up PROFILE=postgres` serves two replicas on PostgreSQL, behind port 8080.

x-keys: &keys
  SLOPEWISE_API_KEY: ${SLOPEWISE_API_KEY:-}
  SLOPEWISE_READ_KEY: ${SLOPEWISE_READ_KEY:-}

x-slopewise: &slopewise
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]

services:
  slopewise:
    <<: *slopewise
    environment: *keys
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["registry:/data"]

  replica:
    <<: *slopewise
    profiles: [postgres]
    deploy:
      replicas: 2
    environment:
      <<: *keys
      SLOPEWISE_DATABASE: postgresql://slopewise:${POSTGRES_PASSWORD:-}@postgres/slopewise
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: slopewise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "slopewise"]
      interval: 2s
      retries: 30

  proxy:
    image: nginx:stable
    profiles: [postgres]
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      replica:
        condition: service_healthy

volumes:
  registry:
  postgres:
