import { readFileSync } from "node:fs";

export function megabytes(field) {
  const status = readFileSync("/proc/self/status", "utf8");
  return (status.match(new RegExp(`${field}:\\s*(\\d+)`))[1] * 1024) / 1e6;
}

/** Prints what the work has found, with its CPU time and the process's peak memory. */
export async function measure(work) {
  const started = process.cpuUsage();
  const found = await work();
  const { user, system } = process.cpuUsage(started);
  console.log(JSON.stringify({ ...found, cpu: (user + system) / 1e3, peak: megabytes("VmHWM") }));
}
