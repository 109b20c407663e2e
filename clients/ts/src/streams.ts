import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { CallOptions, HttpRequest } from './call.js';
import { hasCode, parseStatus, UpkeepError } from './errors.js';
import type { Transport } from './transport.js';

export interface StreamOptions extends CallOptions {
  /** Hears of each failure after which the stream will connect again. */
  onRetry?: (error: UpkeepError) => void;
}

const firstDelayMs = 250;
const maxDelayMs = 4000;

/**
 * Gives a stream's messages, and connects again when it breaks. `request` is asked for each connection, with the last
 * message given so far.
 */
export async function* persist<Message>(
  transport: Transport,
  request: (last: Message | undefined) => HttpRequest,
  options: StreamOptions,
): AsyncGenerator<Message, void> {
  let last: Message | undefined;
  for (let delayMs = firstDelayMs; ; delayMs = Math.min(delayMs * 2, maxDelayMs)) {
    try {
      for await (last of messages<Message>(transport.read(request(last), options))) {
        delayMs = firstDelayMs;
        yield last;
      }
      return;
    } catch (error) {
      if (options.signal?.aborted) return;
      if (!hasCode(error, 'UNAVAILABLE', 'DEADLINE_EXCEEDED', 'RESOURCE_EXHAUSTED')) throw error;
      options.onRetry?.(error);
    }
    await sleep(delayMs * (0.5 + Math.random() / 2), options.signal);
  }
}

async function* messages<Message>(pieces: AsyncIterable<string>): AsyncGenerator<Message, void> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  for await (const piece of pieces) {
    parser.feed(piece);
    for (const { event, data } of events.splice(0)) {
      if (event === 'end') return;
      if (event === 'error') throw parseStatus(data) ?? new UpkeepError('UNKNOWN', data);
      yield JSON.parse(data) as Message;
    }
  }
  throw new UpkeepError('UNAVAILABLE', 'the stream was cut off');
}

function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener('abort', wake);
  });
}
