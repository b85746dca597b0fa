# Two backend replicas on PostgreSQL, behind a proxy that ends TLS. In this folder:
#   cat > .env <<END
#   DOMAIN=doctor.example.com
#   POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   SERVER_DOCTOR_ADMIN_TOKEN=$(openssl rand -hex 24)
#   END
#   docker compose up --detach --build
#   docker compose exec backend-1 server-doctor-forwarder register shop-api
x-backend: &backend
  build: ../..
  command: [backend]
  environment:
    SERVER_DOCTOR_DATABASE_URL: postgres://doctor:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/doctor
    SERVER_DOCTOR_PUBLIC_URL: https://${DOMAIN:?set it in .env}
    SERVER_DOCTOR_ADMIN_TOKEN: ${SERVER_DOCTOR_ADMIN_TOKEN:?set it in .env}
    SERVER_DOCTOR_MAX_SIZE: ${SERVER_DOCTOR_MAX_SIZE:-50GB}
  depends_on:
    postgres:
      condition: service_healthy
  cap_drop: [ALL]
  restart: unless-stopped

services:
  backend-1: *backend
  backend-2: *backend

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: doctor
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, doctor]
      interval: 2s
      retries: 30
    shm_size: 256m
    restart: unless-stopped

  proxy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN:?set it in .env}
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy-data:/data # certificates
    restart: unless-stopped

volumes:
  postgres-data:
  caddy-data:
