// Serves the Worker from the folder given, for a test to kill. It stops when its input closes.
import { startWorker } from "../workerd.ts";

await using worker = await startWorker({ persistTo: Deno.args[0] });
console.log(JSON.stringify({ url: worker.url, token: await worker.token() }));
await Deno.stdin.readable.pipeTo(new WritableStream());
