import { assertEquals, assertGreater, assertThrows } from "@std/assert";
import { temporaryFolder, writeJson } from "../../files.ts";
import { oursOnDeno } from "./contenders.ts";
import { Driver } from "./driver.ts";
import { JOBS } from "./jobs.ts";
import { subjectOf, Workload } from "./workload.ts";

const TINY = subjectOf({ name: "tiny", members: 5, topics: 3, partitions: 7, racks: 4 }, 1);

Deno.test("every job runs in our driver and passes the check", async () => {
  using folder = temporaryFolder();
  await using driver = new Driver(oursOnDeno());
  for (const job of JOBS) {
    assertGreater(Number(await driver.first(new Workload(job, TINY, folder.path))), 0, job.name);
  }
});

Deno.test("a result that leaves partitions unread is not timed", () => {
  using folder = temporaryFolder();
  for (const job of JOBS) {
    const workload = new Workload(job, TINY, folder.path);
    writeJson(workload.outputPath, {});
    assertThrows(() => workload.checkOutput(), Error, "has no owner");
  }
});

Deno.test("a driver that cannot start is reported as failed", async () => {
  using folder = temporaryFolder();
  await using driver = new Driver({ ...oursOnDeno(), command: [`${folder.path}/missing`] });
  assertEquals(await driver.first(new Workload(JOBS[0], TINY, folder.path)), "failed");
});
