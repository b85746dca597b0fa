# In this folder:
#   echo "MCP_TOKEN=$(openssl rand -hex 24)" > .env
#   echo "DOCKER_GID=$(stat -c %g /var/run/docker.sock)" >> .env
#   docker compose up --detach --build
#   docker compose exec backend server-doctor-forwarder token create
services:
  # A sample shop that has an incident within seconds, and logs to stdout. Put your own app here.
  app:
    build: ../..
    entrypoint: [node, /app/dist/demo/sample-app-main.js, --host, 0.0.0.0, --port, "9090"]
    healthcheck:
      disable: true
    restart: unless-stopped

  forwarder:
    build: ../..
    environment:
      MCP_TOKEN: ${MCP_TOKEN:?set it in .env}
      DISCORD_WEBHOOK_URL: ${DISCORD_WEBHOOK_URL:-}
    volumes:
      - ./forwarder.yml:/etc/server-doctor/forwarder.yml:ro
      - /var/run/docker.sock:/var/run/docker.sock:ro # root's power, even with :ro
      - forwarder-state:/state # read positions and the spool
    group_add: ["${DOCKER_GID:-0}"] # the socket's group
    pid: host # to name the processes that use the machine
    init: true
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
  forwarder-state:
  backend-data:
