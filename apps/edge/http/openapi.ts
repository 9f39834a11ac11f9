import { type JsonSchema, toJsonSchema } from "@valibot/to-json-schema";
import type { GenericSchema, LazySchema } from "valibot";
import { PROBLEM_TYPE } from "./problem.ts";
import { type Route, ROUTES } from "./routes.ts";
import { GroupName, HealthReply, ProblemReply } from "./schemas.ts";

const PROBLEMS = {
  400: "The group name or the body is malformed or past a limit. Nothing has changed.",
  401: "The token is missing, invalid or expired.",
  403: "The token is for another group, or lacks the scope.",
  413: "The body is too large. Nothing has changed.",
  429: "The group is overloaded. Wait as Retry-After says.",
  503: "The Worker has no fit secret, or the group did not answer and may have acted.",
};

/** Describes the API from the routes and schemas that serve it. */
export function openApiDocument(): object {
  return {
    openapi: "3.1.0",
    info: {
      title: "Fenceline",
      version: "1",
      description: "Generation fencing for Kafka acks. Every batch gets one result per item, in " +
        "order. Lengths count UTF-16 code units.",
    },
    paths: {
      ...Object.fromEntries(ROUTES.map((route) => [
        `/v1/groups/{group}${route.path}`,
        { [route.body ? "post" : "get"]: operation(route) },
      ])),
      "/health": {
        get: {
          operationId: "health",
          summary: "Check that the Worker is running",
          responses: { 200: { description: "It is.", content: content(HealthReply) } },
        },
      },
    },
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer", bearerFormat: "JWT" } },
      responses: Object.fromEntries(
        Object.entries(PROBLEMS).map((
          [status, description],
        ) => [status, { description, content: content(ProblemReply, PROBLEM_TYPE) }]),
      ),
    },
  };
}

function operation({ name, summary, scope, body, reply }: Route): object {
  return {
    operationId: name,
    summary,
    security: [{ token: [scope] }],
    parameters: [{ name: "group", in: "path", required: true, schema: jsonSchema(GroupName) }],
    requestBody: body && { required: true, content: content(body) },
    responses: {
      200: { description: "The answer.", content: content(reply) },
      ...Object.fromEntries(
        Object.keys(PROBLEMS).map((code) => [code, { $ref: `#/components/responses/${code}` }]),
      ),
    },
  };
}

function content(schema: GenericSchema, type: string = "application/json"): object {
  return { [type]: { schema: jsonSchema(schema) } };
}

function jsonSchema(schema: GenericSchema): JsonSchema {
  const converted = toJsonSchema(schema, {
    target: "draft-2020-12",
    // In place: a reference to `#/$defs` would lead nowhere from inside this document.
    overrideSchema: ({ valibotSchema }) =>
      valibotSchema.type === "lazy"
        ? jsonSchema((valibotSchema as LazySchema<GenericSchema>).getter(undefined))
        : undefined,
  });
  return { ...converted, $schema: undefined, $defs: undefined };
}
