# One server and its database, reachable from this machine only. docs/deploying.md has the commands.
name: upkeep

services:
  upkeep:
    image: upkeep
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - serve
      - --http-listen=:7470
      - --grpc-listen=:7471
      - --insecure-listen
      - --secrets-dir=/etc/upkeep/secrets
    environment:
      UPKEEP_DATABASE_URL: postgres://upkeep@postgres/upkeep?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      UPKEEP_BOOTSTRAP_TOKEN: ${UPKEEP_BOOTSTRAP_TOKEN:?choose an admin token of 16 characters or more}
    ports:
      - 127.0.0.1:7470:7470
      - 127.0.0.1:7471:7471
    volumes:
      - ./secrets:/etc/upkeep/secrets:ro
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: upkeep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that only initialises the data listens on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=upkeep]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
