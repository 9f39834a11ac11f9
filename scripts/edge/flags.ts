import { parseArgs, type ParseArgsConfig } from "node:util";

type Flags<Options extends ParseArgsConfig["options"]> = ReturnType<
  typeof parseArgs<{ options: Options }>
>["values"];

/** Reads this script's flags. A mistake throws with the usage; `--help` prints it and exits. */
export function readFlags<const Options extends ParseArgsConfig["options"]>(
  usage: string,
  options: Options,
): Flags<Options> {
  // npm wants a `--` before a script's flags, and people type it here too.
  const args = Deno.args[0] === "--" ? Deno.args.slice(1) : Deno.args;
  if (args.includes("--help") || args.includes("-h")) {
    console.log(usage);
    Deno.exit();
  }
  try {
    return parseArgs({ args, options }).values;
  } catch (error) {
    throw new Error(`${(error as Error).message}\n\n${usage}`);
  }
}
