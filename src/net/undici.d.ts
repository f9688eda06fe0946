// undici's index also loads its fetch, caches and mocks, which is a tenth of the start. These are the parts in use.
declare module 'undici/lib/dispatcher/pool.js' {
  export { Pool as default } from 'undici';
}

declare module 'undici/lib/core/connect.js' {
  export { buildConnector as default } from 'undici';
}
