import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build, transform } from 'esbuild';

// What the daemon loads at every start. Bundled, these hold 10 MB less memory and take half the CPU to load.
const BUNDLED = [
  'chokidar',
  'commander',
  'fastest-levenshtein',
  'ms',
  'p-retry',
  'picomatch',
  'systeminformation',
  'undici',
  'yaml',
  'zod',
];

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const libraries = {
  name: 'libraries',
  setup({ onResolve, onLoad }) {
    // The backend shares the full zod with the MCP SDK; only zod/mini is bundled.
    onResolve({ filter: /^zod$/ }, () => ({ external: true }));
    onResolve({ filter: /^undici$/ }, () => ({ path: resolve('scripts/undici-dispatchers.cjs') }));
    // The daemon never speaks HTTP/2, and Node's module for it holds a megabyte.
    onLoad({ filter: /undici.lib.dispatcher.client-h2\.js$/ }, () => ({ contents: '' }));
    // Half of undici's size, and loaded only for a FormData body.
    onResolve({ filter: /\/web\/fetch\/body\.js$/ }, () => ({ path: 'undici/lib/web/fetch/body.js', external: true }));
    // Its lazy import() of a CommonJS file would be split off, and lose its named exports.
    onLoad({ filter: /node_modules.systeminformation.*\.js$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { supported: { 'dynamic-import': false } });
      return { contents: code };
    });
  },
};

await build({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/bundle',
  bundle: true,
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  plugins: [libraries],
  // V8 keeps the source in memory. `node --enable-source-maps` makes a stack trace readable.
  minify: true,
  sourcemap: true,
  sourcesContent: false,
  lineLimit: 200,
  // The CommonJS libraries need `require` for Node's own modules.
  banner: { js: "import{createRequire as makeRequire}from'node:module';const require=makeRequire(import.meta.url);" },
  logLevel: 'warning',
});
