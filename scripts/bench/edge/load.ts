// One load generator for HTTP and Redis alike: bytes made beforehand, replies checked afterwards.
import { Buffer } from "node:buffer";
import type { Timing } from "./workload.ts";

export const CONNECTIONS = 16;

/** Sends requests to a loopback port, one in flight on each connection, and keeps the replies. */
export async function drive(
  port: number,
  requests: readonly Uint8Array[],
  isWhole: (reply: Buffer, index: number) => boolean,
): Promise<Timing & { replies: string[] }> {
  const connections = await Promise.all(
    Array.from({ length: CONNECTIONS }, () => Deno.connect({ hostname: "127.0.0.1", port })),
  );
  const replies: string[] = [];
  const latenciesMs: number[] = [];
  let next = 0;

  async function work(connection: Deno.TcpConn): Promise<void> {
    connection.setNoDelay(true);
    const buffer = Buffer.allocUnsafe(128 * 1024);
    for (let index = next++; index < requests.length; index = next++) {
      const request = requests[index];
      const sentAt = performance.now();
      for (let sent = 0; sent < request.length;) {
        sent += await connection.write(request.subarray(sent));
      }
      let length = 0;
      do {
        const read = await connection.read(buffer.subarray(length));
        if (!read) throw new Error(`a reply was cut short: ${buffer.subarray(0, length)}`);
        length += read;
      } while (!isWhole(buffer.subarray(0, length), index));
      latenciesMs.push(performance.now() - sentAt);
      replies[index] = buffer.toString("latin1", 0, length);
    }
  }

  try {
    const start = performance.now();
    await Promise.all(connections.map(work));
    return { elapsedMs: performance.now() - start, latenciesMs, replies };
  } finally {
    for (const connection of connections) connection.close();
  }
}
