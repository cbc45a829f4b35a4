// Node frees no handle when `process.exit()` or an uncaught error ends the process.

import type { NativeHandle } from "./addon";
import { Handle } from "./handle";

const open = new Set<WeakRef<ClosedAtExit>>();
const collected = new FinalizationRegistry((handle: WeakRef<ClosedAtExit>) => open.delete(handle));

function closeAll(): void {
  for (const handle of open) {
    try {
      handle.deref()?.close();
    } catch (error) {
      console.error(error);
    }
  }
}

/** A handle that is closed when the process exits, so that it leaves no files behind. */
export abstract class ClosedAtExit extends Handle {
  abstract close(): void;

  /** @internal */
  constructor(native: NativeHandle, parent?: Handle) {
    super(native, parent);
    if (!process.listeners("exit").includes(closeAll)) process.on("exit", closeAll);
    const handle = new WeakRef(this);
    open.add(handle);
    collected.register(this, handle);
  }
}
