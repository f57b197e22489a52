import { z } from "zod";

type Schema = z.core.JSONSchema.BaseSchema;
export type ObjectSchema = { type: "object"; properties?: Record<string, never> };

/** Without "or null" on each optional field: null is still taken, but some hosts refuse such a schema, and it costs tokens. */
export function inputSchemaOf(input: z.ZodObject): ObjectSchema {
  const { $schema, properties = {}, ...schema } = z.toJSONSchema(input, { io: "input" });
  const plain = Object.entries(properties as Record<string, Schema>).map(([name, { anyOf, ...rest }]) => [
    name,
    { ...anyOf?.find((option) => option.type !== "null"), ...rest },
  ]);
  return { ...schema, type: "object", properties: Object.fromEntries(plain) };
}

/**
 * Open to further fields, so that a client which checks results still works when we add one. No field is required, because
 * Gemini CLI checks a refusal's JSON against this too, and would hide the refusal from its model.
 */
export function outputSchemaOf(output: z.ZodType, more: z.ZodRawShape = {}): ObjectSchema {
  const convert = (type: z.ZodType): Schema =>
    z.toJSONSchema(type, {
      // An empty registry leaves the named schemas inline.
      metadata: z.registry(),
      override({ jsonSchema }) {
        for (const noise of ["additionalProperties", "pattern", "minimum", "maximum"]) delete jsonSchema[noise];
      },
    });
  const { $schema, properties, required, ...schema } = convert(output);
  return {
    ...schema,
    type: "object",
    properties: { ...convert(z.object(more)).properties, ...properties } as Record<string, never>,
  };
}
