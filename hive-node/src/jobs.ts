// Turns a job's or an agent's arguments into the core's, and its value into the caller's type.

import { type NativeHandle, type NativeServer, nativeModule } from "./addon";
import { type Args, encodeArgs } from "./arguments";
import { callAsync, callNow } from "./call";
import { Functions } from "./functions";
import type { RunResult } from "./generated/records";
import { type Check, describe, wordsFor } from "./schema";

/** The check that an agent's or a stream's schema has come with. */
const checks = new WeakMap<NativeHandle, Check>();

/** @internal Makes a call that starts an agent, or gives a job's result. */
export async function callAdapted<T>(
  handle: NativeHandle,
  name: string,
  args: Args,
  signal?: AbortSignal,
): Promise<T> {
  const [check, server] = adapt(handle, args);
  const answer = await callAsync<unknown>(
    handle,
    name,
    encodeArgs(args),
    signal,
    undefined,
    server,
  );
  if (!check || answer === null || name === "run_tasks") return answer as T;
  if (answer instanceof nativeModule.constructor) {
    checks.set(answer as NativeHandle, check);
    return answer as T;
  }
  const result = answer as RunResult;
  const refuse = (error: unknown) =>
    callNow(nativeModule, "refuse_value", { result, cause: wordsFor(error) });
  return { ...result, value: await check(result.value).catch(refuse) } as T;
}

/** @internal Makes a call that starts a job, and does not wait. */
export function callAdaptedNow(handle: NativeHandle, name: string, args: Args): NativeHandle {
  const [check] = adapt(handle, args);
  const stream = callNow<NativeHandle>(handle, name, args);
  if (check) checks.set(stream, check);
  return stream;
}

/** Changes the arguments in place. */
function adapt(handle: NativeHandle, args: Args): [Check | undefined, NativeServer | undefined] {
  const { schema, images } = args;
  let check = checks.get(handle);
  if (schema != null) [args["schema"], check] = describe("`schema`", schema);
  if (Array.isArray(images)) args["images"] = images.map(plainImage);
  const functions = new Functions();
  functions.takeFrom(args);
  return [check, functions.server];
}

function plainImage(image: unknown): unknown {
  if (!ArrayBuffer.isView(image)) return image;
  return {
    base64: Buffer.from(image.buffer, image.byteOffset, image.byteLength).toString("base64"),
  };
}
