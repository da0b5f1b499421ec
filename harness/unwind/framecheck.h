/*
 * libframecheck: unwinds a copy of a thread's registers and stack, for any supported target on any
 * host. See libframecheck(3).
 *
 * Errors. The library never prints, exits or aborts. A call that can fail returns an fc_status, and
 * every object stays usable after any failure.
 *
 * Threads. Any number of threads may call any functions on one tracker at once, and a frame
 * callback may do so too; only fc_tracker_destroy() must be alone. An unwind sees the mappings and
 * attributes as they were when it began. A trace may be read by many threads, but not while it is
 * filled or destroyed. Nothing here is async-signal-safe or survives cancellation, and the child of
 * a fork() may not use a tracker that another thread was using.
 *
 * Growth. A struct that begins with `size` only grows at its end. Zero it and set `size` to its
 * sizeof: zero is the default of every field. Enums gain values and never change old ones.
 */
#ifndef FRAMECHECK_H
#define FRAMECHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct fc_tracker;
struct fc_trace;
struct fc_frame;
struct fc_module;

enum fc_status {
	FC_OK = 0,
	FC_ERROR_MEMORY = 1,
	FC_ERROR_ARGUMENT = 2,
	FC_ERROR_UNSUPPORTED = 3, /* an attribute, flag or field that this release does not know */
	FC_ERROR_ARCH = 4,	  /* the target is unknown, or does not go with the registers */
	FC_ERROR_SYSTEM = 5,	  /* errno says why */
	FC_ERROR_FORMAT = 6,	  /* not an ELF file, or not the one that is mapped */
	FC_ERROR_NOT_FOUND = 7,	  /* the tracker does not know the id */
	FC_ERROR_GONE = 8,	  /* the thread or process has exited */
	FC_ERROR_TIMEOUT = 9,
};

/* Why a walk ended. Only FC_STOP_END_OF_STACK means that the stack is whole. */
enum fc_stop {
	FC_STOP_NONE = 0, /* there was no walk, or an error ended it */
	FC_STOP_END_OF_STACK = 1,
	FC_STOP_STACK_CUT = 2,
	FC_STOP_NO_CFI = 3,
	FC_STOP_REGISTER_MISSING = 4,
	FC_STOP_LOOP = 5,
	FC_STOP_BAD_CFI = 6,
	FC_STOP_FRAME_LIMIT = 7,
	FC_STOP_CALLBACK = 8,
};

/* How a frame was found from the one before it. */
enum fc_method {
	FC_METHOD_REGISTERS = 0, /* the first frame */
	FC_METHOD_CFI = 1,
	FC_METHOD_SIGNAL_TRAMPOLINE = 2,
	FC_METHOD_PLT = 3,
	FC_METHOD_FRAME_POINTER = 4, /* or the back chain: a guess, as is all that follows it */
	FC_METHOD_POPPED_SLOT = 5, /* by CFI and FC_FALLBACK_POPPED_SLOT: a guess in the same way */
};

/* Constant English text, for any value. */
const char *fc_status_string(enum fc_status status);
const char *fc_stop_string(enum fc_stop stop);
const char *fc_method_string(enum fc_method method);

/* The release, such as "0.1.0". */
const char *fc_version(void);

/* Targets */

/* The name of each supported target, such as "aarch64"; NULL past the last. */
const char *fc_arch_name(size_t index);

/* The sample_regs_user to ask perf for: what CFI can use. 0 if the target has no perf order. */
uint64_t fc_arch_perf_mask(const char *arch);

/* The tracker: processes, their threads, and the files that they share */

/* NULL if memory ran out. Every destroy function accepts NULL. */
struct fc_tracker *fc_tracker_create(void);
void fc_tracker_destroy(struct fc_tracker *tracker);

/* Each value is one uint64_t, unless it says otherwise. */
enum fc_attribute {
	FC_ATTR_REGS_MAPPING = 1,    /* an array of int, for samples with none; empty by default */
	FC_ATTR_PERF_MASK = 2,	     /* for samples with none; 0 means fc_arch_perf_mask() */
	FC_ATTR_FRAME_LIMIT = 3,     /* 1024 by default; 0 for no limit */
	FC_ATTR_SIGNATURE_MASK = 4,  /* for samples with none; 0 by default */
	FC_ATTR_FALLBACKS = 5,	     /* FC_FALLBACK_ bits; the first two by default */
	FC_ATTR_CACHE_SIZE = 6,	     /* bytes for each concurrent unwind, 16 KiB to 1 GiB; 2 MiB */
	FC_ATTR_LIVE_STACK_SIZE = 7, /* the most bytes that fc_live_trace() copies; 8 MiB */
	FC_ATTR_LIVE_TIMEOUT_MS = 8, /* how long it waits for a thread to stop; 2000 */
	FC_ATTR_TABLES = 9, /* FC_TABLES(); all, in the order of enum fc_table, by default */
};

/* Past a frame that SFrame describes, only the pc, sp and the frame pointer are known. */
enum fc_table {
	FC_TABLE_EH_FRAME = 1,
	FC_TABLE_DEBUG_FRAME = 2,
	FC_TABLE_EXIDX = 3,
	FC_TABLE_SFRAME = 4,
};

/* The tables to read: the first that covers an address is used. Fill the list up with 0. */
#define FC_TABLES(first, second, third, fourth)                                  \
	((uint64_t)(first) | (uint64_t)(second) << 8 | (uint64_t)(third) << 16 | \
	 (uint64_t)(fourth) << 24)

/* What to try where CFI does not lead on. */
#define FC_FALLBACK_SIGNAL_TRAMPOLINE 0x1U
#define FC_FALLBACK_PLT 0x2U
#define FC_FALLBACK_FRAME_POINTER 0x4U
/* If a step needs a register whose slot lay below the sampled sp, take its sampled value. */
#define FC_FALLBACK_POPPED_SLOT 0x8U

/* Copies SIZE bytes. An unknown key is FC_ERROR_UNSUPPORTED. A failure changes nothing. */
enum fc_status fc_tracker_set(struct fc_tracker *tracker, enum fc_attribute key, const void *value,
			      size_t size);

/* *SIZE is the room at VALUE, and becomes the value's size; FC_ERROR_ARGUMENT if that is more. */
enum fc_status fc_tracker_get(struct fc_tracker *tracker, enum fc_attribute key, void *value,
			      size_t *size);

/* Processes. One comes into being when it is first named. */

/* In place of `bytes`: this is the page to which qemu-user makes signal handlers return. */
#define FC_MAPPING_QEMU_SIGRETURN 0x1U

/* Executable memory, as in perf's MMAP2 event. Nothing here need outlive the call. */
struct fc_mapping {
	size_t size;
	const char *name;	/* for fc_module_name(); `path` by default */
	uint64_t start, end;	/* END is the first address after it */
	uint64_t offset;	/* of START in the file */
	const char *path;	/* the ELF file; NULL for code that has none */
	const char *debug_path; /* a separate file with its .debug_frame, or NULL */
	const void *build_id;	/* if given, only a file with this id is used */
	size_t build_id_size;
	const void *bytes; /* in place of `path`, the memory at START: a vDSO, or bare code;
			    * or a JIT's object */
	size_t bytes_size;
	uint64_t flags; /* FC_MAPPING_ bits */
};

/*
 * Replaces whatever was in that range, as mmap does. If the file cannot be used, the status says
 * why and the range is still mapped, with its name and no CFI. So that no stale code is ever
 * unwound, FC_ERROR_MEMORY from one of these three leaves the process with no mappings.
 * The file's tables are copied, so anything may happen to it afterwards. It may be a relocatable
 * object of gdb's JIT interface, whose sections have their run-time addresses; its bias is 0.
 */
enum fc_status fc_process_map(struct fc_tracker *tracker, pid_t pid,
			      const struct fc_mapping *mapping);
/* After an exec, unmap 0 to UINT64_MAX. */
enum fc_status fc_process_unmap(struct fc_tracker *tracker, pid_t pid, uint64_t start,
				uint64_t end);
/* CHILD is a new process with PARENT's mappings, and nothing of an earlier one with that id. */
enum fc_status fc_process_fork(struct fc_tracker *tracker, pid_t parent, pid_t child);

/* Forgets the process's mappings and threads. */
void fc_process_remove(struct fc_tracker *tracker, pid_t pid);

/* Unwinding */

/* In a regs_mapping and for fc_frame_reg(): the pc, even where the ABI gives it no number. */
#define FC_DWARF_PC 0x10000
/* In a regs_mapping: a register to pass over, as is any number that the target does not have. */
#define FC_DWARF_NONE (-1)

/*
 * The order of `regs` is given by the first of these that is set: `regs_mapping`; `perf_mask`;
 * `perf_abi`, with FC_ATTR_PERF_MASK; FC_ATTR_REGS_MAPPING; FC_ATTR_PERF_MASK.
 */
struct fc_sample {
	size_t size;
	const char *arch;  /* NULL takes it from the process, which must then have mappings */
	pid_t pid, tid;	   /* a pid of 0 is looked up by tid */
	const void *stack; /* in the target's byte order, at any alignment */
	size_t stack_size;
	uint64_t stack_address; /* of stack[0]; 0 means sp */
	const uint64_t *regs;
	size_t n_regs;
	const int *regs_mapping; /* the DWARF number of each of `regs`; the shorter array counts */
	size_t n_regs_mapping;
	uint64_t perf_mask;	 /* perf's sample_regs_user */
	uint64_t perf_abi;	 /* PERF_SAMPLE_REGS_ABI_32 or _64, checked against the target */
	uint64_t signature_mask; /* the bits to clear from a signed return address */
};

/* Returns false to stop. FRAME and its module hold only during the call. */
typedef bool fc_frame_callback(const struct fc_frame *frame, void *arg);

/* Calls CALLBACK for each frame, innermost first. STOP may be NULL. A short walk is no error. */
enum fc_status fc_unwind(struct fc_tracker *tracker, const struct fc_sample *sample,
			 fc_frame_callback *callback, void *arg, enum fc_stop *stop);

/* A trace owns its frames and their modules: it may outlive the sample and the tracker. */
struct fc_trace *fc_trace_create(void);
void fc_trace_destroy(struct fc_trace *trace);

/* Replaces TRACE's frames, reusing their memory. A failure leaves it empty. */
enum fc_status fc_unwind_trace(struct fc_tracker *tracker, const struct fc_sample *sample,
			       struct fc_trace *trace);

size_t fc_trace_count(const struct fc_trace *trace);
/* NULL past the last. The frame holds until the trace is filled again or destroyed. */
const struct fc_frame *fc_trace_frame(const struct fc_trace *trace, size_t index);
enum fc_stop fc_trace_stop(const struct fc_trace *trace);

/* Frames */

/* The exact pc of an interrupted frame, else a return address; no signature and no Thumb bit. */
uint64_t fc_frame_pc(const struct fc_frame *frame);
/* The address to look up for a symbol or a line: a return address is moved into its call. */
uint64_t fc_frame_lookup_pc(const struct fc_frame *frame);
/* True for the first frame and for one that a signal interrupted. */
bool fc_frame_interrupted(const struct fc_frame *frame);
enum fc_method fc_frame_method(const struct fc_frame *frame);
const char *fc_frame_arch(const struct fc_frame *frame);

/* Both are false, and leave *VALUE alone, if the value is unknown in this frame. */
bool fc_frame_sp(const struct fc_frame *frame, uint64_t *value);
bool fc_frame_reg(const struct fc_frame *frame, int dwarf, uint64_t *value);

/* Writes the DWARF numbers of up to CAPACITY known registers; returns how many are known. */
size_t fc_frame_known_regs(const struct fc_frame *frame, int *dwarf, size_t capacity);

/* NULL if nothing is mapped there. */
const struct fc_module *fc_frame_module(const struct fc_frame *frame);

/* Never NULL. */
const char *fc_module_name(const struct fc_module *module);
/* A run-time address minus the address in the ELF file; without a file, minus the offset. */
uint64_t fc_module_bias(const struct fc_module *module);
/* NULL, with a size of 0, if there is none. */
const uint8_t *fc_module_build_id(const struct fc_module *module, size_t *size);

/* The thread map */

/*
 * The thread runs on this host, and the caller may not hear of its exit. It is dropped once it is
 * seen to be gone: by fc_tracker_prune(), by a call that reads it, or as the map grows. The last
 * such thread of a process that is gone takes the process with it.
 */
#define FC_THREAD_FOREIGN 0x1U

struct fc_thread {
	size_t size;
	pid_t pid, tid;
	uint64_t flags;
	char name[64]; /* ends in NUL; empty if unknown. Longer names are cut */
};

/* A new thread, which inherits nothing from an earlier one with that id. NAME may be NULL. */
enum fc_status fc_thread_add(struct fc_tracker *tracker, pid_t pid, pid_t tid, const char *name,
			     uint64_t flags);
enum fc_status fc_thread_set_name(struct fc_tracker *tracker, pid_t tid, const char *name);
/* Fills THREAD, whose `size` the caller has set. */
enum fc_status fc_thread_get(struct fc_tracker *tracker, pid_t tid, struct fc_thread *thread);
/* From any thread, for any tid, known or not. */
void fc_thread_remove(struct fc_tracker *tracker, pid_t tid);

/* Writes up to CAPACITY of the process's tids, oldest first; returns how many it has. */
size_t fc_process_threads(struct fc_tracker *tracker, pid_t pid, pid_t *tids, size_t capacity);

/* Drops the foreign threads that are gone, and returns their number. */
size_t fc_tracker_prune(struct fc_tracker *tracker);

/* Reading /proc */

/* Adds the thread or refreshes its name. A PID of 0 is looked up. FLAGS replace the old ones. */
enum fc_status fc_thread_read(struct fc_tracker *tracker, pid_t pid, pid_t tid, uint64_t flags);
/* The same for every thread of PID. */
enum fc_status fc_process_read_threads(struct fc_tracker *tracker, pid_t pid, uint64_t flags);
/* Replaces the process's mappings, all at once. A file that cannot be used is no error. */
enum fc_status fc_process_read_maps(struct fc_tracker *tracker, pid_t pid);

/* Live threads, of another process with the host's architecture */

/*
 * Stops the thread, copies its registers and stack, lets it go, and unwinds the copy into TRACE.
 * No signal is sent or lost, no child is reaped, and the thread runs on even if the caller is
 * killed. A PID of 0 is looked up. The process's mappings are read if the tracker has none.
 * Needs the right to ptrace: FC_ERROR_SYSTEM with EPERM otherwise.
 */
enum fc_status fc_live_trace(struct fc_tracker *tracker, pid_t pid, pid_t tid,
			     struct fc_trace *trace);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
