/** Takes one structured log entry. */
export type Log = (entry: { event: string; [field: string]: unknown }) => void;

/** Writes an entry as one line of JSON, which also keeps users' text from forging a line. */
export const logToConsole: Log = (entry) => console.log(JSON.stringify(entry));
