/** A message as it is sent: any field may be left out. */
export type Input<T> = T extends (infer Item)[] ? Input<Item>[] : T extends object ? { [K in keyof T]?: Input<T[K]> | undefined } : T;

/** A request: its own required fields stay so. */
export type Params<Request> = { [K in keyof Request]: Input<Request[K]> };

export interface CallOptions {
  /** Ends the call, which then throws the signal's reason. */
  signal?: AbortSignal | undefined;
}

export type Call<Request, Reply> = (request: Params<Request>, options?: CallOptions) => Promise<Reply>;

/** An RPC's REST form. `body` is the field that is sent as the body, or `*` for all that the path leaves. */
export type Route = [method: string, path: string, body?: string];

export interface HttpRequest {
  method: string;
  path: string;
  body?: unknown;
}

type Fields = Record<string, unknown>;

/** Spreads a request's fields over the path, the body and the query. */
export function encode([method, template, bodyField]: Route, request: object): HttpRequest {
  const left = new Map<string, unknown>(Object.entries(request));
  const path = template.replace(/\{(.+?)\}/g, (_, field: string) => {
    left.delete(field);
    return pathSegment(field, request);
  });
  if (bodyField === '*') return { method, path, body: Object.fromEntries(left) };
  const query = new URLSearchParams();
  for (const [field, value] of left) {
    if (field === bodyField || value === undefined || value === '') continue;
    for (const item of [value].flat() as (string | number | boolean)[]) query.append(field, String(item));
  }
  const search = query.toString();
  return { method, path: search ? `${path}?${search}` : path, body: bodyField && left.get(bodyField) };
}

function pathSegment(field: string, request: object): string {
  const value = field.split('.').reduce<unknown>((parent, key) => (parent as Fields | undefined)?.[key], request);
  // A URL drops these segments, so the call would reach another route.
  if (typeof value !== 'string' || ['', '.', '..'].includes(value)) throw new TypeError(`${field} must be a resource's name`);
  return encodeURIComponent(value);
}
