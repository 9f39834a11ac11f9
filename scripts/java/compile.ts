import { basename, delimiter, join } from "node:path";
import { run } from "../command.ts";
import { kafkaClasspath } from "./classpath.ts";

/** Compiles a driver, with Drivers.java, into `folder`. Returns the command that runs it. */
export async function compileDriver(
  source: string,
  folder: string,
  jvmOptions: readonly string[] = [],
): Promise<string[]> {
  const jars = kafkaClasspath();
  const shared = join(import.meta.dirname!, "Drivers.java");
  await run("javac", ["-proc:none", "-nowarn", "-cp", jars, "-d", folder, shared, source]);
  const classpath = [folder, jars].join(delimiter);
  return ["java", ...jvmOptions, "-cp", classpath, basename(source, ".java")];
}
