/** A refusal, with the status and body that GitLab would send. */
export class ApiError extends Error {
  readonly status: number;
  readonly body: unknown;
  readonly headers: Record<string, string>;

  constructor(status: number, body: unknown, headers: Record<string, string> = {}) {
    super(`${status} ${JSON.stringify(body)}`);
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** `message` is a string, a list, or a map of field to list, as in GitLab. */
export const refusal = (status: number, message: unknown): ApiError => new ApiError(status, { message });

/** Grape's own validation answers with `error`, not `message`. */
export const invalidParameter = (error: string): ApiError => new ApiError(400, { error });

export const unauthorized = (): ApiError => refusal(401, '401 Unauthorized');

export const forbidden = (reason?: string): ApiError =>
  refusal(403, reason ? `403 Forbidden - ${reason}` : '403 Forbidden');

export function found<T>(value: T | undefined | null, what: string): T {
  if (value == null) throw refusal(404, `404 ${what} Not Found`);
  return value;
}
