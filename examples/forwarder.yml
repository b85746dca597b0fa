# Try it with: server-doctor-forwarder check
server: shop-api
backend:
  url: https://doctor.example.com
  token: ${MCP_TOKEN}

# Alerts go to this Discord webhook, if the variable is set.
discordWebhookUrl: ${DISCORD_WEBHOOK_URL:-}

# Each entry is a `path` (a file or glob), a `journal` (a systemd unit) or a `container`, which needs docker.socket.
# Format, stack traces and rotation need no settings, and secrets are masked.
logs:
  - path: /var/log/shop-api/*.log
    startAt: end # `beginning` also sends what the files hold at the first start

# The host's CPU, RAM and disks need no settings. This adds the JVM's CPU and heap.
metrics:
  actuatorUrl: http://localhost:9090/actuator/metrics

# Probed every 10 s.
health:
  - url: http://localhost:9090/actuator/health
    startPeriod: 60s # a slow first start pages nobody
