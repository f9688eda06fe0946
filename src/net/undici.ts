// The parts of undici in use. Its index would also load its fetch, caches, mocks and WebSocket at every start.
import type * as Undici from 'undici';
// @ts-expect-error Only the index has types.
import connect from 'undici/lib/api/api-connect.js';
// @ts-expect-error
import connector from 'undici/lib/core/connect.js';
// @ts-expect-error
import client from 'undici/lib/dispatcher/client.js';
// @ts-expect-error
import pool from 'undici/lib/dispatcher/pool.js';

export const buildConnector = connector as typeof Undici.buildConnector;
export const Pool = pool as typeof Undici.Pool;
export const Client = client as typeof Undici.Client;
Client.prototype.connect = connect as Undici.Client['connect'];
