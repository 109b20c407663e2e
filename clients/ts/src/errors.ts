const codes = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

/** The name of a `google.rpc.Code`. */
export type Code = (typeof codes)[number];

export interface FieldViolation {
  field: string;
  description: string;
}

interface Detail {
  reason?: string;
  fieldViolations?: FieldViolation[];
}

/** A call that the server refused, or that did not reach it (`UNAVAILABLE`). */
export class UpkeepError extends Error {
  override readonly name = 'UpkeepError';
  /** A stable word for the cause, such as `INVALID_FIELD`. Empty if the server gave none. */
  readonly reason: string;
  /** The fields at fault. */
  readonly violations: FieldViolation[];

  constructor(
    readonly code: Code,
    message: string,
    options: ErrorOptions & { details?: Detail[] } = {},
  ) {
    super(message, options);
    const details = options.details ?? [];
    this.reason = details.find((detail) => detail.reason)?.reason ?? '';
    this.violations = details.flatMap((detail) => detail.fieldViolations ?? []);
  }
}

/** Says whether something thrown is an UpkeepError with one of these codes. */
export function hasCode(error: unknown, ...wanted: Code[]): error is UpkeepError {
  return error instanceof UpkeepError && wanted.includes(error.code);
}

/** Reads a `google.rpc.Status`. It gives nothing for other text, such as a proxy's error page. */
export function parseStatus(text: string): UpkeepError | undefined {
  try {
    const { code, message, details = [] } = JSON.parse(text) as { code?: unknown; message?: unknown; details?: Detail[] };
    if (typeof code !== 'number' || typeof message !== 'string') return undefined;
    return new UpkeepError(codes[code] ?? 'UNKNOWN', message, { details });
  } catch {
    return undefined;
  }
}

export async function refusal(response: Response): Promise<UpkeepError> {
  const code = response.status >= 502 && response.status <= 504 ? 'UNAVAILABLE' : 'UNKNOWN';
  return parseStatus(await response.text()) ?? new UpkeepError(code, `the reply was HTTP ${response.status}, and not upkeep's own`);
}
