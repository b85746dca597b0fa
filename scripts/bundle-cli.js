import { readFileSync } from 'node:fs';
import { build } from 'rolldown';

const BUNDLED = [
  // What the daemon loads at every start. Bundled, these hold 10 MB less memory and take half the CPU to load.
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
  // The backend's, of 300 files. Bundled, they take 0.15 s off its start and off each of its commands.
  'hono',
  'kysely',
];
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const installed = Object.keys(dependencies).filter((name) => !BUNDLED.includes(name));

const libraries = {
  name: 'libraries',
  resolveId(id) {
    // The backend shares the full zod with the MCP SDK; only zod/mini is bundled.
    if (id === 'zod' || installed.some((name) => `${id}/`.startsWith(`${name}/`))) return { id, external: true };
  },
};

// Not esbuild, which turns each top-level `const` into a `var`: V8 then checks them anew in every hot loop.
await build({
  input: 'src/cli/main.ts',
  platform: 'node',
  plugins: [libraries],
  transform: { target: 'node20.19' },
  output: {
    dir: 'dist/bundle',
    // Saves 3 MB at idle, since V8 keeps the source in memory. Compressing it too would turn `const` into `let`.
    minify: { compress: false, mangle: true, codegen: { removeWhitespace: true } },
    // `node --enable-source-maps` makes a stack trace readable.
    sourcemap: true,
    sourcemapExcludeSources: true,
  },
});
