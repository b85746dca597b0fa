# One image for both roles: the forwarder by default, and the backend with the command `backend`.
FROM node:24-slim AS build
WORKDIR /build
COPY . .
# A checkout is built here. An unpacked npm tarball is built already, and has no lock file.
RUN if [ -d src ]; then npm ci && npm prune --omit=dev --ignore-scripts; else npm install --omit=dev --ignore-scripts; fi
RUN mkdir /app && mv package.json bin dist examples node_modules /app

FROM node:24-slim
COPY --from=build /app /app
# An empty named volume takes its owner and mode from the folder that it is mounted on, even read-only.
# So /logs is open to all, or an app with another uid could not write its log there.
RUN ln -s /app/bin/server-doctor-forwarder.js /usr/local/bin/server-doctor-forwarder \
  && mkdir /state /logs /etc/server-doctor && chown 1000:1000 /state && chmod 1777 /logs
ENV NODE_ENV=production STATE_DIRECTORY=/state SERVER_DOCTOR_HOST=0.0.0.0
# A forwarder.yml mounted here is found with no --config. Without one, environment variables configure the forwarder.
WORKDIR /etc/server-doctor
USER 1000:1000
VOLUME /state
EXPOSE 8080
HEALTHCHECK --start-period=15s --timeout=10s CMD if grep -qzx backend /proc/1/cmdline; \
  then node -e "fetch('http://127.0.0.1:${SERVER_DOCTOR_PORT:-8080}/healthz').then((r) => process.exit(r.ok ? 0 : 1))"; \
  else server-doctor-forwarder status; fi
ENTRYPOINT ["server-doctor-forwarder"]
