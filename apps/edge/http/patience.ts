/** Waits for work to end, or for the time to pass. The work goes on either way. */
export function waitAtMost(milliseconds: number, work: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, milliseconds);
    work.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
