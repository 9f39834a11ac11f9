// The plain design, to compare with: the same Worker in front, and a row an ack behind it.
import type { Claim, Delivery, Outcome } from "@fenceline/ack-fencing";
import type { ObjectState, ObjectStorage } from "../../../apps/edge/bindings.ts";
import { type Command, OUTCOMES, unpack } from "../../../apps/edge/command.ts";

export { default } from "../../../apps/edge/worker.ts";

const OPEN_ROW = "topic = ? AND partition = ? AND generation = ? AND id = ?";

/** Answers only what the benchmark asks. It forgets settled ids, which flatters it. */
export class GroupObject {
  readonly #sql: ObjectStorage["sql"];

  constructor({ storage: { sql } }: ObjectState) {
    this.#sql = sql;
    sql.exec(`CREATE TABLE IF NOT EXISTS grants (
      topic TEXT, partition INTEGER, generation INTEGER, PRIMARY KEY (topic, partition)
    ) WITHOUT ROWID`);
    sql.exec(`CREATE TABLE IF NOT EXISTS open (
      topic TEXT, partition INTEGER, generation INTEGER, id TEXT,
      PRIMARY KEY (topic, partition, generation, id)
    ) WITHOUT ROWID`);
  }

  async fetch(request: Request): Promise<Response> {
    const command: Command = await request.json();
    if (command.method === "claim") return Response.json(this.#claim(command.claim));
    if (!("batch" in command)) throw new Error(`the plain design has no ${command.method}`);
    const latest = new Map<string, Map<number, number>>();
    for (const row of this.#sql.exec("SELECT * FROM grants")) {
      const topic = latest.get(row.topic as string) ?? new Map();
      latest.set(row.topic as string, topic.set(row.partition, row.generation));
    }
    return Response.json(
      unpack(command.batch).map((item) => {
        const isCurrent = latest.get(item.topic)?.get(item.partition) === item.generation;
        return OUTCOMES.indexOf(isCurrent ? this.#apply(command.method, item) : "stale-generation");
      }),
    );
  }

  #claim({ groupGeneration: generation, partitions }: Claim): object[] {
    return partitions.flatMap(({ topic, partitions }) =>
      partitions.map((partition) => {
        this.#sql.exec("REPLACE INTO grants VALUES (?, ?, ?)", topic, partition, generation);
        return { topic, partition, outcome: "granted", generation };
      })
    );
  }

  #apply(method: string, { topic, partition, generation, messageId }: Delivery): Outcome {
    const run = (query: string): Iterable<unknown> =>
      this.#sql.exec(query, topic, partition, generation, messageId);
    if (method === "deliver") {
      run("INSERT OR IGNORE INTO open VALUES (?, ?, ?, ?)");
      return "opened";
    }
    if (method === "validate") {
      return [...run(`SELECT 1 FROM open WHERE ${OPEN_ROW}`)].length ? "valid" : "unknown-message";
    }
    const cursor = run(`DELETE FROM open WHERE ${OPEN_ROW}`) as unknown as { rowsWritten: number };
    return cursor.rowsWritten > 0 ? "accepted" : "unknown-message";
  }
}
