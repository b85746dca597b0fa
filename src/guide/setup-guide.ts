import { VERSION } from '../common/package-info.js';
import { isLoopbackHost } from '../common/urls.js';
import { type ConfigValues, fillConfig, readExample, sidecarCompose } from './example-files.js';
import { RECIPES, type Stack } from './stacks.js';

interface GuideOptions {
  serverName?: string;
  backendUrl: string;
  /** Known only at registration. */
  token?: string;
  stack?: Stack;
}

const NPX_STEPS = `npm install SOURCE
set -a; . ./.env; set +a
npx server-doctor-forwarder check --config forwarder.yml
npx server-doctor-forwarder --config forwarder.yml`;

const COMPOSE_STEPS = `echo "DOCKER_GID=$(stat -c %g /var/run/docker.sock)" >> .env
docker compose up --detach --build
docker compose exec forwarder server-doctor-forwarder check`;

// Packed first, because a global install of a folder only links to it.
const SYSTEMD_STEPS = `npm pack SOURCE
sudo npm install --global ./server-doctor-forwarder-${VERSION}.tgz
sudo useradd --system --user-group --shell /usr/sbin/nologin server-doctor
sudo install -D -m 644 forwarder.yml /etc/server-doctor/forwarder.yml
sudo install -m 600 .env /etc/server-doctor/forwarder.env
sudo systemctl daemon-reload
sudo systemctl enable --now server-doctor-forwarder
sudo journalctl -u server-doctor-forwarder -n 20`;

/** Markdown that takes a user from a registered server to a running forwarder, in each of the three ways. */
export function setupGuide({ serverName, backendUrl, token, stack = 'any' }: GuideOptions): string {
  const server = serverName ?? 'my-server';
  const { endpoints, advice, sample } = RECIPES[stack];
  const logFolder = `/var/log/${server}`;
  const valuesFor = (appHost: string, log: ConfigValues['logs'][number]): ConfigValues => {
    const appUrl = `http://${appHost}:${endpoints?.port}`;
    return {
      server,
      backendUrl,
      logs: [log],
      healthUrls: endpoints ? [appUrl + endpoints.health] : [],
      actuatorUrl: endpoints?.actuator && appUrl + endpoints.actuator,
    };
  };

  const paragraphs = [
    `# Set up ${server}`,
    !token &&
      `Its ingest token comes from \`server-doctor-forwarder register ${server}\`, or the register_server tool.`,
    isLoopbackHost(new URL(backendUrl).hostname) &&
      `${backendUrl} works only on the backend's own machine, outside containers. From anywhere else, put the backend's address in \`backend.url\`.`,
    '## 1. The app',
    advice,
    sample && fenced(sample.language, sample.code(logFolder)),
    '## 2. The settings',
    'Save as `forwarder.yml`:',
    fenced('yaml', fillConfig('forwarder.yml', valuesFor('localhost', { path: `${logFolder}/*.log` }))),
    'Add to `.env`, and keep that file out of version control. The webhook is optional.',
    fenced('sh', `MCP_TOKEN=${quoted(token ?? 'PASTE_THE_INGEST_TOKEN')}\nDISCORD_WEBHOOK_URL=`),
    '## 3. Run it in one of three ways',
    'SOURCE is the path of a Server Doctor checkout (after `npm ci` in it), the path of its .tgz, or `--allow-git=all` and its git+https:// URL.',
    '### With npx',
    'It needs Node.js 20.19 or newer.',
    fenced('sh', NPX_STEPS),
    '### As a docker compose sidecar',
    "Have the app log to stdout, and merge this into `docker-compose.yml`. The Docker socket gives root's power; docs/containers.md shows a read-only proxy, which is safer.",
    fenced('yaml', sidecarCompose()),
    'Use this `forwarder.yml` in place of the one above, where `app` is your own service:',
    fenced('yaml', fillConfig('docker-compose/forwarder.yml', valuesFor('app', { container: 'app' }))),
    'Add `SERVER_DOCTOR_SOURCE=` to `.env`, with the path of the checkout or of the unpacked .tgz, or the https:// git URL that ends in .git. Then:',
    fenced('sh', COMPOSE_STEPS),
    '### As a systemd service',
    'If the app is a unit that logs to stdout, put `journal: UNIT` in place of `path`. Save as `/etc/systemd/system/server-doctor-forwarder.service`:',
    fenced('ini', readExample('systemd/server-doctor-forwarder.service')),
    'It needs Node.js 20.19 or newer in /usr/bin or /usr/local/bin, not under a home folder.',
    fenced('sh', SYSTEMD_STEPS),
    `Then ask your LLM client: "what is wrong with ${server}?"`,
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

function fenced(language: string, text: string): string {
  return `\`\`\`${language}\n${text.trimEnd()}\n\`\`\``;
}

/** A token that its owner chose may hold characters that a shell, compose or systemd would interpret. */
function quoted(token: string): string {
  if (/^[\w.+/=-]+$/.test(token)) return token;
  return token.includes("'") ? `"${token.replace(/["$`\\]/g, '\\$&')}"` : `'${token}'`;
}
