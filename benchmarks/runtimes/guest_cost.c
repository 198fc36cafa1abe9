// A plugin for qemu-user. It counts a single-threaded guest's instructions, and the 64-byte lines that miss a 16-way
// LRU cache of cache=KIB, and prints both totals to stderr at each getppid() and at exit. For 32-bit ARM.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef PLUGIN_API
#define PLUGIN_API 1  // QEMU 9 and later want 2 or more.
#endif
int qemu_plugin_version = PLUGIN_API;

// Debian ships no qemu-plugin.h.
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_mem_cb(void*, void (*)(unsigned, uint32_t, uint64_t, void*), int, int, void*);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void*), void*);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t, void (*)(uint64_t, unsigned, int64_t));
size_t qemu_plugin_tb_n_insns(const void*);
void* qemu_plugin_tb_get_insn(const void*, size_t);

enum { kWays = 16, kLineBytes = 64, kNoRegisters = 0, kReadsAndWrites = 3, kGetppid = 64 };
static uint64_t instructions, misses, set_count, last_line;
static uint64_t* lines;  // Per set, the latest first.

static void CountBlock(unsigned cpu, void* length) { instructions += (uintptr_t)length; }

static void CountAccess(unsigned cpu, uint32_t info, uint64_t address, void* unused) {
  const uint64_t line = address / kLineBytes;
  if (line == last_line) return;
  last_line = line;
  uint64_t* set = lines + line % set_count * kWays;
  uint64_t displaced = line;
  for (int way = 0; way < kWays; ++way) {
    const uint64_t held = set[way];
    set[way] = displaced;
    if (held == line) return;
    displaced = held;
  }
  ++misses;
}

static void Instrument(uint64_t id, void* block) {
  const size_t length = qemu_plugin_tb_n_insns(block);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the callback's one argument is a pointer.
  qemu_plugin_register_vcpu_tb_exec_cb(block, CountBlock, kNoRegisters, (void*)length);
  for (size_t i = 0; i < length; ++i)
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), CountAccess, kNoRegisters, kReadsAndWrites,
                                     NULL);
}

static void Report(uint64_t id, void* unused) {
  fprintf(stderr, "guest_cost instructions=%" PRIu64 " misses=%" PRIu64 "\n", instructions, misses);
}

static void OnSystemCall(uint64_t id, unsigned cpu, int64_t call) {
  if (call == kGetppid) Report(id, NULL);
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  if (argc != 1 || strncmp(argv[0], "cache=", 6) != 0) return 1;
  set_count = strtoull(argv[0] + 6, NULL, 10) * 1024 / kLineBytes / kWays;
  lines = calloc(set_count * kWays, sizeof *lines);
  qemu_plugin_register_vcpu_tb_trans_cb(id, Instrument);
  qemu_plugin_register_vcpu_syscall_cb(id, OnSystemCall);
  qemu_plugin_register_atexit_cb(id, Report, NULL);
  return lines == NULL;
}
