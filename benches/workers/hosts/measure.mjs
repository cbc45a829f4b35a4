import { readFileSync } from "node:fs";

export function megabytes(field) {
  const status = readFileSync("/proc/self/status", "utf8");
  return (status.match(new RegExp(`${field}:\\s*(\\d+)`))[1] * 1024) / 1e6;
}

/** Prints what the work has found, with its time, its CPU time and the process's peak memory. */
export async function measure(work) {
  const [started, startedAt] = [process.cpuUsage(), performance.now()];
  const found = await work();
  const { user, system } = process.cpuUsage(started);
  const [wall, cpu] = [performance.now() - startedAt, (user + system) / 1e3];
  console.log(JSON.stringify({ ...found, wall, cpu, peak: megabytes("VmHWM") }));
}
