/* The adapter protocol, which docs/protocol.md specifies. Never renumber anything here. */
#pragma once

#include "harness/base/buffer.h"

enum {
	PROTOCOL_VERSION = 1,
	PROTOCOL_REQUEST_FD = 3,
	PROTOCOL_REPLY_FD = 4,
	MESSAGE_HEADER_SIZE = 8, /* the type and the payload's size, four bytes each */
	MESSAGE_MAX_SIZE = 1 << 29,
};

/* While the variable is set, an adapter that crashes may print lines of PREFIX, address and file.
 */
#define BACKTRACE_VARIABLE "FRAMECHECK_BACKTRACE"
#define BACKTRACE_PREFIX "backtrace: "

enum message_type {
	MESSAGE_HELLO = 1,
	MESSAGE_MAP = 2,
	MESSAGE_UNMAP = 3,
	MESSAGE_EXIT = 4,
	MESSAGE_SAMPLE = 5,
	MESSAGE_TRACKER = 6, /* this and the next: only to an adapter that declares `tracker` */
	MESSAGE_TOGETHER = 7,
	MESSAGE_FLUSH = 8, /* only to an adapter that declares `batches` */
	MESSAGE_DESCRIPTION = 101,
	MESSAGE_FRAMES = 102,
	MESSAGE_HOLDINGS = 103,
};

enum tracker_command {
	TRACKER_COUNT = 0, /* nothing but the reply */
	TRACKER_BEGIN = 1,
	TRACKER_END = 2, /* with the processes that it still has */
};

enum {
	/* Process N belongs to thread N % TRACKER_THREADS; a TOGETHER has one sample of each. */
	TRACKER_THREADS = 4
};

/* What the adapter's process has, once it has carried out a TRACKER message. */
struct holdings {
	uint64_t heap_bytes; /* 0 if they cannot be counted */
	uint32_t descriptors;
	uint32_t bad_closes; /* calls of close() so far on a descriptor that was not open */
};

enum stop_reason {
	STOP_UNSTATED = 0,
	STOP_END_OF_STACK = 1,
	STOP_STACK_CUT = 2,
	STOP_NO_CFI = 3,
	STOP_REGISTER_MISSING = 4,
	STOP_LOOP = 5,
	STOP_BAD_CFI = 6,
	STOP_FRAME_LIMIT = 7,
	STOP_ERROR = 8,
	STOP_REFUSED = 9,
	STOP_UNABLE = 10, /* the adapter could not put the sample to its unwinder; the run ends */
	STOP_REASON_COUNT,
};

/* How a frame was found from the one before it. */
enum frame_method {
	METHOD_UNSTATED = 0,
	METHOD_REGISTERS = 1, /* frame 0 */
	METHOD_CFI = 2,
	METHOD_KNOWN_CODE = 3, /* a signal trampoline or PLT stub that the unwinder recognised */
	METHOD_GUESS = 4,      /* frame pointers, the back chain, scanning */
	METHOD_COUNT,
};

enum {
	/* Added to the method by an adapter that declares `interrupted`: the pc is no return
	 * address. */
	FRAME_WAS_INTERRUPTED = 0x100
};

extern const char *const stop_reason_names[STOP_REASON_COUNT];
extern const char *const frame_method_names[METHOD_COUNT];

struct map_message {
	uint32_t pid;
	uint64_t start, end, offset;
	const char *name;
	const char *path, *debug_path; /* "" where there is no such file */
	const uint8_t *code; /* the memory at `start`, of a signal trampoline that no file holds */
	size_t code_size;
};

enum sample_flag {
	/* The adapter may first call its library in some other way for this process. */
	SAMPLE_MAY_WARM_UP = 1,
	/* FRAMES may end with the nanoseconds of CPU time that the unwinder took for this sample.
	 */
	SAMPLE_WANTS_TIME = 2,
	/* The adapter may also report the call-clobbered registers that its library claims to know.
	 */
	SAMPLE_WANTS_SCRATCH = 4,
	/* No register but sp will be judged. A debugger reads each through all the inner frames. */
	SAMPLE_WANTS_ONLY_SP = 8,
	/* For libdw's callbacks: attach a new process without an Elf, and without get_thread. */
	SAMPLE_LISTS_THREADS = 16,
	/* For libdw: a new process's modules are only in memory. Each is one segment, as a vDSO is.
	 */
	SAMPLE_HAS_NO_FILES = 32,
};

struct sample_message {
	uint32_t id;
	uint32_t pid, tid;
	uint32_t frame_limit; /* report no more frames than this */
	int32_t pc_number;    /* what stands for the pc in regs_mapping */
	uint32_t perf_abi;    /* 0 unless the registers are in perf's order */
	uint64_t perf_mask;
	uint64_t signature_mask;
	uint64_t module_address;     /* inside the module to take the architecture from */
	uint32_t stack_misalignment; /* bytes to leave free after the stack's buffer, 0 to 7 */
	const char *arch;
	size_t n_regs, n_regs_mapping, stack_size;
	const uint64_t *regs;
	const int *regs_mapping;
	const uint8_t *stack;
	uint32_t flags;
	/* The bytes that end where the stack begins. For every medium but `sample`. */
	const uint8_t *red_zone;
	size_t red_zone_size;
};

/* Starts a message; message_end() takes the result and fills in the size. */
size_t message_begin(struct buffer *out, enum message_type type);
void message_end(struct buffer *out, size_t start);

void message_put_map(struct buffer *out, const struct map_message *map);
void message_put_unmap(struct buffer *out, uint32_t pid, uint64_t start, uint64_t end);
void message_put_exit(struct buffer *out, uint32_t pid);
void message_put_sample(struct buffer *out, const struct sample_message *sample);

/* Strings point into C. */
struct map_message message_read_map(struct cursor *c);

/* Up to the three arrays, which follow in C in the order of their counts. */
struct sample_message message_read_sample_head(struct cursor *c);
