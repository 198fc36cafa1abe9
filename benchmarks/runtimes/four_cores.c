// Preloaded under emulation. It tells OpenMP of a Pi's four cores, whatever the host has, so that its threads spin as
// they would there.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t* cores) {
  CPU_ZERO_S(size, cores);
  for (int core = 0; core < 4; ++core) CPU_SET_S(core, size, cores);
  return 0;
}
