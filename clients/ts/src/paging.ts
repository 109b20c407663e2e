import type { CallOptions } from './call.js';

interface Page {
  nextPageToken: string;
}

/** The items of a page: its one field that is a list. */
type ItemOf<Reply> = Extract<Reply[keyof Reply], unknown[]>[number];

type ListCall<Request, Reply> = (request: Request, options?: CallOptions) => Promise<Reply>;

/** Gives every item of a list call, and fetches each page when it is reached. */
export async function* paginate<Request extends { pageToken?: string | undefined }, Reply extends Page>(
  list: ListCall<Request, Reply>,
  request: NoInfer<Request>,
  options?: CallOptions,
): AsyncGenerator<ItemOf<Reply>, void> {
  let pageToken = request.pageToken;
  do {
    const page = await list({ pageSize: 1000, ...request, pageToken }, options);
    yield* (Object.values(page).find(Array.isArray) ?? []) as ItemOf<Reply>[];
    pageToken = page.nextPageToken;
  } while (pageToken);
}

/** Gathers every item of a list call. */
export async function listAll<Request extends { pageToken?: string | undefined }, Reply extends Page>(
  list: ListCall<Request, Reply>,
  request: NoInfer<Request>,
  options?: CallOptions,
): Promise<ItemOf<Reply>[]> {
  const items: ItemOf<Reply>[] = [];
  for await (const item of paginate(list, request, options)) items.push(item);
  return items;
}
