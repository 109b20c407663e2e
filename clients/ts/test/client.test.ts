import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterEach, describe, expect, expectTypeOf, test } from 'vitest';
import { createClient, listAll, paginate, UpkeepError, type ClientOptions, type Operation, type Target } from '../src/index.js';

// These tests script what a real server cannot be made to do on cue. The dashboard's e2e tests use the real one.
type Reply = (response: ServerResponse) => void;

let server: Server;
afterEach(() => {
  server.closeAllConnections();
  server.close();
});

async function serve(replies: Reply[], options: ClientOptions = {}) {
  const seen: { line: string; headers: IncomingMessage['headers']; body: string }[] = [];
  server = createServer((request, response) => {
    void text(request).then((body) => {
      seen.push({ line: `${request.method ?? ''} ${request.url ?? ''}`, headers: request.headers, body });
      replies.shift()?.(response);
    });
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const client = createClient({ baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, token: 'secret', ...options });
  return { client, seen, lines: () => seen.map(({ line }) => line) };
}

const json =
  (body: unknown, status = 200): Reply =>
  (response) =>
    response.writeHead(status).end(JSON.stringify(body));
const events =
  (...pieces: string[]): Reply =>
  (response) =>
    response.end(pieces.join(''));
const data = (message: unknown) => `data: ${JSON.stringify(message)}\n\n`;

describe('calls', () => {
  test('spread a request over path, query and body', async () => {
    const { client, seen } = await serve([json({}), json({}), json({}), json({})]);
    await client.listEvents({ kinds: ['Target', 'Rollout'], name: '', actor: 'a&b=c', newestFirst: false });
    await client.pauseRollout({ name: 'a/b?c', reason: 'why' });
    await client.createTarget({ target: { name: 'web-1' }, requestId: 'r1' });
    await client.updateTarget({ target: { name: 'web-1', labels: { a: 'b' } } });
    expect(seen.map(({ line, body }) => `${line} ${body}`)).toEqual([
      'GET /v1/events?kinds=Target&kinds=Rollout&actor=a%26b%3Dc&newestFirst=false ',
      'POST /v1/rollouts/a%2Fb%3Fc:pause {"reason":"why"}',
      'POST /v1/targets?requestId=r1 {"name":"web-1"}',
      'PATCH /v1/targets/web-1 {"name":"web-1","labels":{"a":"b"}}',
    ]);
    expect(seen[0]?.headers.authorization).toBe('Bearer secret');
  });

  test.each(['', '.', '..'])('refuse the name %j, which would reach another route', async (name) => {
    const { client, seen } = await serve([]);
    await expect(client.deleteTarget({ name })).rejects.toThrow("name must be a resource's name");
    expect(seen).toEqual([]);
  });

  test('without a token carry the header that a cookie needs', async () => {
    const { client, seen } = await serve([(response) => response.writeHead(204).end()], { token: undefined });
    await client.signOut();
    expect(seen[0]?.headers).toMatchObject({ 'x-upkeep-request': '1' });
    expect(seen[0]?.headers).not.toHaveProperty('authorization');
  });

  test('have types that say which fields a reply can lack', async () => {
    const { client } = await serve([json({ name: 'nap' })]);
    const operation: Operation = await client.getOperation({ name: 'nap' });
    expect(operation.name).toBe('nap');
    expectTypeOf<Operation['status']['errorCount']>().toEqualTypeOf<number>();
    expectTypeOf<Operation['spec']['disruptive']>().toEqualTypeOf<boolean | undefined>();
    expectTypeOf<Operation['spec']['deadline']>().toEqualTypeOf<string | undefined>();
  });
});

describe('errors', () => {
  test('keep the code, the reason and the fields at fault', async () => {
    const violations = [{ field: 'spec.target', description: 'is required' }];
    const details = [{ reason: 'INVALID_FIELD' }, { fieldViolations: violations }];
    const { client } = await serve([json({ code: 3, message: 'spec.target: is required', details }, 400)]);
    const error: unknown = await client.createOperation({ operation: {} }).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(UpkeepError);
    expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', reason: 'INVALID_FIELD', violations, message: 'spec.target: is required' });
  });

  test.each<[string, Reply, string]>([
    ["a proxy's error page", (response) => response.writeHead(502).end('<h1>Bad gateway</h1>'), 'UNAVAILABLE'],
    ['a dropped connection', (response) => response.destroy(), 'UNAVAILABLE'],
    ['a page that is not the API', (response) => response.end('<h1>Welcome</h1>'), 'UNKNOWN'],
  ])('come from %s', async (_, reply, code) => {
    const { client } = await serve([reply]);
    await expect(client.whoAmI({})).rejects.toMatchObject({ code });
  });

  test('come from silence', async () => {
    const { client } = await serve([], { timeoutMs: 20 });
    await expect(client.whoAmI({})).rejects.toMatchObject({ code: 'DEADLINE_EXCEEDED' });
  });

  test("are the caller's own after an abort", async () => {
    const controller = new AbortController();
    const { client } = await serve([() => controller.abort(new Error('enough'))]);
    await expect(client.whoAmI({}, controller)).rejects.toThrow('enough');
  });
});

describe('paging', () => {
  const pages = () => [json({ targets: [{ name: 'a' }], nextPageToken: 'p2' }), json({ targets: [{ name: 'b' }], nextPageToken: '' })];

  test('goes through every page', async () => {
    const { client, lines } = await serve(pages());
    const targets = await listAll(client.listTargets, { selector: 'x' });
    expectTypeOf(targets).toEqualTypeOf<Target[]>();
    expect(targets).toEqual([{ name: 'a' }, { name: 'b' }]);
    expect(lines()[1]).toBe('GET /v1/targets?pageSize=1000&selector=x&pageToken=p2');
  });

  test('fetches no page before it is reached', async () => {
    const { client, seen } = await serve(pages());
    await paginate(client.listTargets, {}).next();
    expect(seen).toHaveLength(1);
  });
});

describe('streams', () => {
  test('a watch goes on from its cursor after each kind of break, until it is refused', async () => {
    const { client, lines } = await serve([
      events(': keep-alive\n\n', data({ cursor: '1' }), 'data: {"cursor": "half'),
      events(data({ cursor: '2' }), 'event: error\n', data({ code: 14, message: 'stopping' })),
      json({ code: 14, message: 'the database is away' }, 503),
      json({ code: 11, message: 'too old' }, 400),
    ]);
    const heard: string[] = [];
    const read = async () => {
      for await (const { cursor } of client.watch({ cursor: '0' }, { onRetry: (error) => heard.push(error.message) })) heard.push(cursor);
    };
    await expect(read()).rejects.toMatchObject({ code: 'OUT_OF_RANGE' });
    expect(heard).toEqual(['1', 'the stream was cut off', '2', 'stopping', 'the database is away']);
    expect(lines()).toEqual(['0', '1', '2', '2'].map((cursor) => `GET /v1:watch?cursor=${cursor}`));
  });

  test('a watch that falls silent connects again, and ends quietly when it is aborted', async () => {
    const controller = new AbortController();
    const { client } = await serve([(response) => response.flushHeaders()], { timeoutMs: 20 });
    const watch = client.watch({}, { signal: controller.signal, onRetry: (error) => controller.abort(error.code) });
    expect(await watch.next()).toMatchObject({ done: true });
    expect(controller.signal.reason).toBe('DEADLINE_EXCEEDED');
  });

  test('output goes on after its last chunk, and ends with the stream', async () => {
    const { client, lines } = await serve([
      events(data({ id: '7', text: 'a' })),
      events(data({ id: '8', text: 'b' }), 'event: end\ndata: {}\n\n'),
    ]);
    let output = '';
    for await (const chunk of client.readLogs({ name: 'nap', follow: true })) output += chunk.text;
    expect(output).toBe('ab');
    expect(lines()[1]).toBe('GET /v1/operations/nap/logs?follow=true&afterId=7');
  });
});
