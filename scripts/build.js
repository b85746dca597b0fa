import { execSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });
// `npm run typecheck` checks. A build must not need the types of SQLite, which npm leaves out where its binary cannot run.
execSync('tsc --noCheck', { stdio: 'inherit' });

const { forwarderJsonSchema } = await import('../dist/forwarder/config/schema.js');
writeFileSync('dist/forwarder.schema.json', `${JSON.stringify(forwarderJsonSchema(), null, 2)}\n`);

await build({
  entryPoints: [
    { in: 'src/dashboard/main.tsx', out: 'app' },
    { in: 'src/dashboard/styles/main.css', out: 'app' },
    { in: 'src/dashboard/icon.svg', out: 'icon' },
  ],
  outdir: 'dist/dashboard',
  loader: { '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  logLevel: 'warning',
});
