import { setFlagsFromString } from 'node:v8';

/**
 * On a machine with plenty of memory, V8 lets the heap grow to four times what is in use before it collects again.
 * Large calls would then take several times their budget. Unlike the heap's sizes, this can be set after the start.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
