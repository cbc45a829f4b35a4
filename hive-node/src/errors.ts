import type { ErrorCode, RunResult } from "./generated/records";

/** An error as a plain object. */
export interface Failure {
  code: ErrorCode;
  /** The path, the cause and what to do. */
  message: string;
  /** The file or folder concerned. */
  path: string | null;
  /** Whether some or all of the change is in the files. If not, the call is safe to repeat. */
  written: boolean;
  /** The names that fit, if the error is `ambiguous` because several teams or sessions do. */
  candidates?: string[];
  /** What a job had given and spent when it failed, ran out of time or was aborted. */
  result?: RunResult;
}

/** A failure. One that an `AbortSignal` caused has the name `AbortError`, as in Node itself. */
export class HiveError extends Error implements Failure {
  readonly code: ErrorCode;
  readonly path: string | null;
  readonly written: boolean;
  readonly candidates: string[];
  declare readonly result?: RunResult;

  constructor(failure: Failure, options?: { cause?: unknown }) {
    const { code, message, path, written, candidates = [], result } = failure;
    super(message, options);
    this.name = code === "cancelled" && options ? "AbortError" : "HiveError";
    this.code = code;
    this.path = path;
    this.written = written;
    this.candidates = candidates;
    if (result) this.result = result;
  }

  /** The error as a plain object. Cloning an `Error`, as Electron's IPC does, drops its code. */
  toJSON(): Failure {
    const { code, message, path, written, candidates, result } = this;
    return {
      code,
      message,
      path,
      written,
      ...(candidates.length > 0 && { candidates }),
      ...(result && { result }),
    };
  }
}

/** @internal An error that arose before the call reached the core. */
export function refusal(code: ErrorCode, message: string, path: string | null = null): HiveError {
  return new HiveError({ code, message, path, written: false });
}

/** @internal */
export function aborted(signal: AbortSignal): HiveError {
  const failure = refusal("cancelled", "the call was aborted");
  return new HiveError(failure, { cause: signal.reason });
}

/** @internal */
export function wrongType(message: string): TypeError {
  return Object.assign(new TypeError(message), {
    code: "invalid_input",
    path: null,
    written: false,
  });
}
