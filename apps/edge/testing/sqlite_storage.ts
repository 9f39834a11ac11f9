import { DatabaseSync } from "node:sqlite";
import type { ObjectStorage, SqlValue } from "../bindings.ts";

const LONGEST_ROW_BYTES = 2_000_000;

/** A Durable Object's storage over node:sqlite. Unlike local workerd, it refuses a row over 2 MB. */
export class SqliteStorage implements ObjectStorage {
  readonly database: DatabaseSync = new DatabaseSync(":memory:");
  alarm: number | undefined;
  /** Sees each statement first, and may throw to fail it. */
  beforeQuery: (query: string) => void = () => {};

  readonly sql = {
    exec: (query: string, ...values: SqlValue[]): Record<string, SqlValue>[] => {
      this.beforeQuery(query);
      const bound = values.map((value) =>
        value instanceof ArrayBuffer ? new Uint8Array(value) : value
      );
      if (bound.some((value) => sizeOf(value) > LONGEST_ROW_BYTES)) {
        throw new Error("SQLITE_TOOBIG");
      }
      const rows = this.database.prepare(query).all(...bound) as Record<string, unknown>[];
      for (const row of rows) {
        for (const [column, value] of Object.entries(row)) {
          if (value instanceof Uint8Array) row[column] = value.slice().buffer;
        }
      }
      return rows as Record<string, SqlValue>[];
    },
  };

  transactionSync<T>(body: () => T): T {
    this.database.exec("SAVEPOINT body");
    try {
      return body();
    } catch (error) {
      this.database.exec("ROLLBACK TO body");
      throw error;
    } finally {
      this.database.exec("RELEASE body");
    }
  }

  setAlarm(time: number): Promise<void> {
    this.alarm = time;
    return Promise.resolve();
  }

  sync(): Promise<void> {
    return Promise.resolve();
  }
}

function sizeOf(value: Uint8Array | string | number | null): number {
  return typeof value === "string" ? new Blob([value]).size : (value as Uint8Array)?.length ?? 0;
}
