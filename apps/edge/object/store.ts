import { Fence, type SnapshotPart } from "@fenceline/ack-fencing";
import type { ObjectStorage } from "../bindings.ts";
import { execute } from "./execute.ts";

/** Covers the tables, `SnapshotPart`, `Command`, and whatever would change a command's replay. */
export const FORMAT = 1;

/** A row may hold 2 MB. A longer command continues in the next row. */
const ROW_BYTES = 1_900_000;

/** How far the journal may outgrow the snapshot. It bounds storage, and the replay on waking. */
const JOURNAL_SLACK_BYTES = 4_000_000;

/** Replaying a row takes about as long as replaying this many more bytes. */
const ROW_OVERHEAD_BYTES = 400;

/**
 * A quiet group wakes for every request, since ten idle seconds evict it, and rows read are billed
 * and rationed too. So an object that wakes to a longer journal than this replaces it.
 */
const MOST_ROWS_ON_WAKING = 100;

/** An epoch's rows come first. Filtering by epoch would read every older row after them as well. */
const READ_JOURNAL = `SELECT continues, bytes FROM journal
  WHERE slot < ifnull((SELECT slot FROM journal WHERE epoch <> ? ORDER BY slot LIMIT 1), 1 << 62)
  ORDER BY slot`;

const SCHEMA = [
  "CREATE TABLE meta (format INTEGER NOT NULL, epoch INTEGER NOT NULL)",
  "CREATE TABLE snapshot (position INTEGER PRIMARY KEY, parts BLOB NOT NULL)",
  `CREATE TABLE journal (
    slot INTEGER PRIMARY KEY, epoch INTEGER NOT NULL, continues INTEGER NOT NULL, bytes BLOB NOT NULL
  )`,
];

/**
 * A `Fence` and its durable copy: a snapshot, and a journal of the commands that changed it since.
 *
 * Rows are billed when written and again when deleted. So a new snapshot does not empty the journal:
 * it starts a new epoch, whose commands overwrite the old ones from the first slot on.
 */
export class Store {
  readonly fence: Fence;
  readonly #storage: ObjectStorage;
  /** 0 until the first write, so that a group which is only asked about stores nothing. */
  #epoch = 0;
  #nextSlot = 0;
  #snapshotBytes = 0;
  #journalBytes = 0;

  constructor(storage: ObjectStorage) {
    this.#storage = storage;
    const [exists] = storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'meta'");
    if (!exists) {
      this.fence = new Fence();
      return;
    }
    const [{ format, epoch }] = storage.sql.exec("SELECT * FROM meta");
    if (format !== FORMAT) {
      throw new Error(
        `the group is stored in format ${format}; this release reads format ${FORMAT}`,
      );
    }
    this.#epoch = epoch as number;
    this.fence = Fence.restore(this.#readSnapshot());
    this.#replayJournal();
    if (this.#nextSlot > MOST_ROWS_ON_WAKING) storage.transactionSync(() => this.#writeSnapshot());
  }

  /** Saves a command that has just changed the fence. If this throws, discard the store. */
  save(command: ArrayBuffer): void {
    this.#journalBytes += command.byteLength + ROW_OVERHEAD_BYTES;
    if (this.#epoch === 0 || this.#journalBytes > this.#snapshotBytes + JOURNAL_SLACK_BYTES) {
      this.#storage.transactionSync(() => this.#writeSnapshot());
    } else if (command.byteLength <= ROW_BYTES) {
      this.#append(command, false);
    } else {
      this.#storage.transactionSync(() => {
        for (let start = 0; start < command.byteLength; start += ROW_BYTES) {
          const end = start + ROW_BYTES;
          this.#append(command.slice(start, end), end < command.byteLength);
        }
      });
    }
  }

  #append(bytes: ArrayBuffer, continues: boolean): void {
    this.#storage.sql.exec(
      "INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?)",
      this.#nextSlot++,
      this.#epoch,
      Number(continues),
      bytes,
    );
  }

  #writeSnapshot(): void {
    const { sql } = this.#storage;
    if (this.#epoch === 0) {
      for (const statement of SCHEMA) sql.exec(statement);
      sql.exec("INSERT INTO meta VALUES (?, 0)", FORMAT);
    }
    let position = 0;
    this.#snapshotBytes = 0;
    for (const parts of inRows(this.fence.snapshot())) {
      sql.exec("INSERT OR REPLACE INTO snapshot VALUES (?, ?)", position++, parts);
      this.#snapshotBytes += parts.byteLength;
    }
    sql.exec("DELETE FROM snapshot WHERE position >= ?", position);
    // Slots that a whole epoch has not reached would otherwise stay for ever.
    sql.exec("DELETE FROM journal WHERE slot >= ?", this.#nextSlot);
    sql.exec("UPDATE meta SET epoch = ?", ++this.#epoch);
    this.#nextSlot = this.#journalBytes = 0;
  }

  *#readSnapshot(): Generator<SnapshotPart> {
    for (const row of this.#storage.sql.exec("SELECT parts FROM snapshot ORDER BY position")) {
      const parts = row.parts as ArrayBuffer;
      this.#snapshotBytes += parts.byteLength;
      for (const line of new TextDecoder().decode(parts).trimEnd().split("\n")) {
        yield JSON.parse(line);
      }
    }
  }

  #replayJournal(): void {
    const decoder = new TextDecoder();
    let text = "";
    for (const row of this.#storage.sql.exec(READ_JOURNAL, this.#epoch)) {
      const bytes = row.bytes as ArrayBuffer;
      this.#nextSlot++;
      this.#journalBytes += bytes.byteLength + ROW_OVERHEAD_BYTES;
      text += decoder.decode(bytes, { stream: row.continues === 1 });
      if (row.continues === 1) continue;
      execute(this.fence, JSON.parse(text));
      text = "";
    }
  }
}

/** Fills each row with as many parts as fit, a line each. */
function* inRows(parts: Iterable<SnapshotPart>): Generator<ArrayBuffer> {
  const encoder = new TextEncoder();
  const row = new Uint8Array(ROW_BYTES);
  let length = 0;
  for (const part of parts) {
    const line = encoder.encode(`${JSON.stringify(part)}\n`);
    if (length + line.length > ROW_BYTES) {
      yield row.buffer.slice(0, length);
      length = 0;
    }
    row.set(line, length);
    length += line.length;
  }
  if (length > 0) yield row.buffer.slice(0, length);
}
