import { readdirSync, readFileSync } from 'node:fs';

const blockStart = /^\s*(message|oneof|enum|service) (\w+) \{$/;
const fieldLine = /^\s*(optional )?([\w.]+) (\w+) = \d+/;

/**
 * Reads from the protos what OpenAPI 2 does not say: which fields that look like scalars a reply can leave out. It
 * relies on the layout that `buf format` gives.
 */
export function readOmissible(folder: URL): (definition: string, field: string) => boolean {
  const found = readdirSync(folder).flatMap((file) => omissibleIn(readFileSync(new URL(file, folder), 'utf8')));
  return (definition, field) => found.some((suffix) => `${definition}.${field}`.endsWith(suffix));
}

/** Gives each such field as `ParentMessage.field`, which is how its OpenAPI definition's name ends. */
function omissibleIn(proto: string): string[] {
  const found: string[] = [];
  let open: { kind: string; name: string }[] = [];
  for (const line of proto.split('\n')) {
    const depth = line.search(/\S/) / 2;
    const [, kind, name] = blockStart.exec(line) ?? [];
    if (kind && name) open = [...open.slice(0, depth), { kind, name }];
    const [, optional, type, field] = fieldLine.exec(line) ?? [];
    const around = open.slice(0, depth);
    if (!type || !field || !(optional ?? (type.startsWith('google.protobuf.') || around.at(-1)?.kind === 'oneof'))) continue;
    const messages = ['v1', ...around.filter((block) => block.kind === 'message').map((block) => block.name)];
    found.push(`${messages.slice(-2).join('')}.${field.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())}`);
  }
  return found;
}
