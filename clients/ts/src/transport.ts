import type { CallOptions, HttpRequest } from './call.js';
import { refusal, UpkeepError } from './errors.js';

export interface ClientOptions {
  /** Where the server serves REST, such as `http://127.0.0.1:7470`. The default is the page's own origin. */
  baseUrl?: string;
  /** The bearer token. Without one, calls use the cookie that `signIn` sets. */
  token?: string | undefined;
  /** How long a call may take, or a stream be silent. The default is 30,000; a stream needs over 15,000. */
  timeoutMs?: number;
  /** Replaces the global `fetch`. */
  fetch?: typeof fetch;
}

/** Ends a request when the caller does, or when the server has been silent for too long. */
class Deadline {
  private readonly controller = new AbortController();
  readonly signal: AbortSignal;

  constructor(
    private readonly limitMs: number,
    outer: AbortSignal | undefined,
  ) {
    this.signal = outer ? AbortSignal.any([outer, this.controller.signal]) : this.controller.signal;
  }

  /** Waits for the server. Time between two waits is not counted, since a slow reader is not a silent server. */
  async wait<T>(work: Promise<T>): Promise<T> {
    const timer = setTimeout(() => {
      this.controller.abort(new UpkeepError('DEADLINE_EXCEEDED', `the server was silent for ${this.limitMs} ms`));
    }, this.limitMs);
    try {
      return await work;
    } catch (cause) {
      this.signal.throwIfAborted();
      throw cause instanceof UpkeepError ? cause : new UpkeepError('UNAVAILABLE', 'the server cannot be reached', { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.controller.abort();
  }
}

export class Transport {
  constructor(private readonly options: ClientOptions) {}

  async call(request: HttpRequest, options: CallOptions = {}): Promise<unknown> {
    const deadline = this.deadline(options);
    const text = await deadline.wait(this.send(request, 'application/json', deadline.signal).then((response) => response.text()));
    try {
      return text === '' ? undefined : JSON.parse(text);
    } catch (cause) {
      throw new UpkeepError('UNKNOWN', 'the reply is not JSON; is baseUrl the address of upkeep?', { cause });
    }
  }

  /** Gives the text of a stream of server-sent events as it arrives. */
  async *read(request: HttpRequest, options: CallOptions): AsyncGenerator<string> {
    const deadline = this.deadline(options);
    try {
      const { body } = await deadline.wait(this.send(request, 'text/event-stream', deadline.signal));
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      while (reader) {
        const { done, value } = await deadline.wait(reader.read());
        if (done) return;
        yield value;
      }
    } finally {
      deadline.close();
    }
  }

  private deadline({ signal }: CallOptions): Deadline {
    return new Deadline(this.options.timeoutMs ?? 30_000, signal);
  }

  private async send({ method, path, body }: HttpRequest, accept: string, signal: AbortSignal): Promise<Response> {
    const { baseUrl = '', token, fetch: send = fetch } = this.options;
    const headers: Record<string, string> = { Accept: accept };
    if (token) headers.Authorization = `Bearer ${token}`;
    else headers['X-Upkeep-Request'] = '1';
    if (body !== undefined) headers['Content-Type'] = 'application/json';
    const response = await send(baseUrl.replace(/\/$/, '') + path, {
      method,
      headers,
      signal,
      body: body === undefined ? null : JSON.stringify(body),
    });
    if (!response.ok) throw await refusal(response);
    return response;
  }
}
