/** A request that is turned away before it is understood as MCP. */
export class HttpRefusal extends Error {
  readonly status: number;
  readonly rpcCode: number;

  constructor(status: number, message: string, rpcCode = -32_600) {
    super(message);
    this.status = status;
    this.rpcCode = rpcCode;
  }
}

export function rpcError(code: number, message: string): object {
  return { jsonrpc: '2.0', id: null, error: { code, message } };
}
