/** Once a flag has changed, V8 refuses the compiled code that Node brings for its own modules, which the start needs. */
const AFTER_START_MS = 1000;

const FLAGS = [
  // On a machine with plenty of memory, V8 lets the heap grow to four times what is in use before it collects again.
  // Large calls would then take several times their budget.
  '--heap-growing-percent=30',
  // After one burst of slow calls V8 would take some of every call's objects for long-lived, and make them in the
  // old generation from then on. They keep the rest of their call alive, which costs about a fifth more CPU.
  '--no-allocation-site-pretenuring',
];

/** Sets those of the garbage collector's flags that NODE_OPTIONS may not hold. */
export function tuneHeap(): void {
  const tune = async (): Promise<void> => (await import('node:v8')).setFlagsFromString(FLAGS.join(' '));
  setTimeout(() => void tune(), AFTER_START_MS).unref();
}
