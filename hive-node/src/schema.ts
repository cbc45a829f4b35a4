// Schemas: JSON Schema, or zod's through the Standard Schema interface that other libraries share.

import { refusal, wrongType } from "./errors";

/** A schema that can check a value and describe itself, as zod's do from version 4.2. */
export interface StandardSchema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => object };
  };
}

type Checked<T> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** A zod schema, or a JSON Schema. */
export type Schema<T = unknown> =
  StandardSchema<T> | { readonly [keyword: string]: unknown; readonly "~standard"?: undefined };

/** @internal Gives the value as its schema has it, or throws the words for what is wrong. */
export type Check = (value: unknown) => Promise<unknown>;

/** @internal The JSON Schema, and its check unless it was one already. */
export function describe(what: string, schema: unknown): [unknown, Check | undefined] {
  const standard = (schema as Partial<StandardSchema> | null)?.["~standard"];
  if (!standard) return [schema, undefined];
  if (!standard.jsonSchema) {
    throw wrongType(`${what} cannot describe itself. Use zod 4.2 or later, or give a JSON Schema`);
  }
  try {
    return [standard.jsonSchema.input({ target: "draft-2020-12" }), checkOf(standard)];
  } catch (error) {
    throw refusal("invalid_input", `${what} has no JSON Schema: ${wordsFor(error)}`);
  }
}

/** @internal The check for a JSON Schema. Only this loads zod. */
export function checkFor(what: string, schema: unknown): Check {
  let zod: { fromJSONSchema(schema: unknown): StandardSchema };
  try {
    zod = require("zod");
  } catch {
    throw refusal("unsupported", `${what} needs zod, to check the arguments. Install it.`);
  }
  try {
    return checkOf(zod.fromJSONSchema(schema)["~standard"]);
  } catch (error) {
    throw refusal("invalid_input", `${what} cannot be checked: ${wordsFor(error)}`);
  }
}

/** @internal */
export function wordsFor(error: unknown): string {
  return (error instanceof Error ? error.message || error.name : String(error)).toWellFormed();
}

function checkOf(standard: StandardSchema["~standard"]): Check {
  return async (value) => {
    const checked = await standard.validate(value);
    if (!checked.issues) return checked.value;
    throw new Error(checked.issues.slice(0, 20).map(spell).join("; "));
  };
}

function spell({ message, path = [] }: Issue): string {
  const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
  return place ? `${place}: ${message}` : message;
}
