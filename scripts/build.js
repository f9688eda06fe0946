// Bundles the server into dist/, and compiles it: a start would otherwise spend most of its time on those two.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

const AJV = '@modelcontextprotocol/server/validators/ajv';

/** Large parts of dependencies that would be parsed at every start, and what stands in the bundle instead. */
const LEFT_OUT = {
  // Only gitbeaker's own requester uses these two, and src/gitlab/gitbeaker.ts replaces it.
  'rate-limiter-flexible': 'module.exports = {};',
  'picomatch-browser': 'module.exports = {};',
  // The SDK needs Ajv only to check a value against a JSON schema, so it is loaded if that happens.
  '@modelcontextprotocol/server/_shims': `
    exports.process = process;
    exports.DefaultJsonSchemaValidator = class {
      getValidator = (schema) =>
        new (require('${AJV}').AjvJsonSchemaValidator)().getValidator(schema);
    };`,
};

const leaveOut = {
  name: 'leave-out',
  setup(bundler) {
    const filter = new RegExp(`^(?:${Object.keys(LEFT_OUT).join('|')})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'left-out' }));
    bundler.onLoad({ filter, namespace: 'left-out' }, ({ path }) => ({ contents: LEFT_OUT[path] }));
    // undici requires these only for a form, and on a processor without SIMD.
    bundler.onResolve({ filter: /^\.\.\/(?:web\/fetch\/body|llhttp\/llhttp-wasm)\.js$/ }, ({ path }) => ({
      path: path.replace('..', 'undici/lib'),
      external: true,
    }));
  },
};

async function bundle(options) {
  const common = { bundle: true, platform: 'node', target: 'node20', write: false, logLevel: 'error' };
  return (await build({ ...common, ...options })).outputFiles[0].text;
}

/** V8 reads and holds ASCII at half the cost. esbuild escapes all but patterns and tagged templates. */
function inAscii(code) {
  return code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** V8 compiles a function when it is first called, unless it is told not to be lazy. */
function compiled(code) {
  setFlagsFromString('--no-lazy');
  const script = new Script(code);
  // V8 takes compiled code only under the flags with which it was saved.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

/** Files are replaced whole and only when they differ, because another server may be starting from them. */
function write(name, content, mode = 0o644) {
  const path = `dist/${name}`;
  if (existsSync(path) && readFileSync(path, 'utf8') === content) return;
  writeFileSync(`${path}.${process.pid}.tmp`, content, { mode });
  renameSync(`${path}.${process.pid}.tmp`, path);
}

// One function, not modules, because only a script can be given compiled code.
const server = inAscii(
  await bundle({
    entryPoints: ['src/main.ts'],
    format: 'cjs',
    banner: { js: '(function (module, require, launcherUrl) {' },
    footer: { js: '})' },
    define: { 'import.meta.url': 'launcherUrl' },
    supported: { 'dynamic-import': false },
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'eof',
    plugins: [leaveOut],
    // Fastify requires these only for route schemas and for inject(). lmdb finds its native library beside its own files.
    external: [
      'lmdb',
      '@fastify/ajv-compiler',
      '@fastify/fast-json-stringify-compiler',
      'light-my-request',
      AJV,
    ],
  }),
);
const name = `server-${hash('sha256', server).slice(0, 16)}.js`;
const cacheName = `${name}.${process.version}-${process.arch}.cache`;
const launcher = await bundle({
  entryPoints: ['src/launcher.ts'],
  format: 'esm',
  define: { BUNDLE_NAME: `'${name}'` },
});

mkdirSync('dist', { recursive: true });
write(name, server);
if (!existsSync(`dist/${cacheName}`)) write(cacheName, compiled(server));
// Compiled code suits one release of Node, and nobody could review it, so the package holds none.
write('.npmignore', '*.cache\n');
write('main.js', launcher, 0o755);
for (const each of readdirSync('dist'))
  if (/\.(?:js|cache)$/.test(each) && each !== 'main.js' && !each.startsWith(name))
    rmSync(`dist/${each}`, { force: true });
