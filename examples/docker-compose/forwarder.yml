server: shop-api
backend:
  url: http://backend:8080
  token: ${MCP_TOKEN}
discordWebhookUrl: ${DISCORD_WEBHOOK_URL:-}
logs:
  - container: app # a compose service, or '*' for every container
    startAt: beginning # the app may write before the sidecar's first start
docker:
  socket: /var/run/docker.sock
health:
  - url: http://app:9090/actuator/health
    startPeriod: 60s
