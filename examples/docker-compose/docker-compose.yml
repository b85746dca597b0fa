# In this folder:
#   echo "MCP_TOKEN=$(openssl rand -hex 24)" > .env
#   docker compose up --detach --build
#   docker compose exec backend server-doctor-forwarder token create
services:
  # A sample shop that has an incident within seconds. Put your own app here.
  app:
    build: ../..
    entrypoint: [node, /app/dist/demo/sample-app-main.js, --log, /logs/application.log, --host, 0.0.0.0, --port, "9090"]
    healthcheck:
      disable: true
    volumes:
      - logs:/logs
    restart: unless-stopped

  forwarder:
    build: ../..
    environment:
      MCP_TOKEN: ${MCP_TOKEN:?set it in .env}
      DISCORD_WEBHOOK_URL: ${DISCORD_WEBHOOK_URL:-}
    volumes:
      - ./forwarder.yml:/etc/server-doctor/forwarder.yml:ro
      - logs:/logs:ro
      - forwarder-state:/state # read positions and the spool
    read_only: true
    cap_drop: [ALL]
    mem_limit: 256m
    restart: unless-stopped

  backend:
    build: ../..
    command: [backend]
    environment:
      SERVER_DOCTOR_SERVERS: shop-api:${MCP_TOKEN:?set it in .env}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - backend-data:/state
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  logs:
  forwarder-state:
  backend-data:
