// Loaded into each measured process, to answer questions about its own CPU and memory. Idle otherwise.
const { readFileSync } = require('node:fs');

/** Linux carries maxRSS over from the parent process, so there the peak is read from /proc. */
function peakKilobytes() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
}

process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send({
    cpuMs: (user + system) / 1000,
    rssMb: process.memoryUsage.rss() / 2 ** 20,
    peakMb: peakKilobytes() / 1024,
  });
});
// No server outlives a benchmark that was interrupted.
process.on('disconnect', () => process.exit(1));
process.channel?.unref();
