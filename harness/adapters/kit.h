/*
 * The adapter's side of the protocol, for adapters in C. It needs libc only. Each of a sample's
 * three buffers ends at an inaccessible page, so that an over-read is a crash without any
 * sanitizer.
 */
#pragma once

#include "harness/adapters/protocol.h"
#include "harness/base/macros.h"

struct kit_reply;

struct kit_adapter {
	/* Calls kit_declare() for each key of the description. */
	void (*describe)(struct kit_reply *reply);
	/* The message's strings hold only during the call. */
	void (*map)(const struct map_message *map);
	void (*unmap)(uint32_t pid, uint64_t start, uint64_t end);
	void (*exit)(uint32_t pid);
	/* Calls kit_frame() and kit_register() for each frame, innermost first, and kit_stop(). */
	void (*unwind)(const struct sample_message *sample, struct kit_reply *reply);
	/*
	 * NULL unless it declares `tracker`. Between a BEGIN and its END, `unwind` may run on
	 * several threads at once, for processes that differ modulo TRACKER_THREADS.
	 */
	struct holdings (*tracker)(enum tracker_command command, bool threaded);
	/*
	 * NULL unless it declares `batches`. It gets each sample as that arrives. At a FLUSH or an
	 * EXIT, `unwind` is then called for the same samples in the same order.
	 */
	void (*gather)(const struct sample_message *sample);
};

/* Answers requests until framecheck closes the pipe. Returns an exit status. */
int kit_serve(const struct kit_adapter *adapter);

/* Starts a line of the description, and adds to it. */
void kit_declare(struct kit_reply *reply, const char *key, const char *value);
void kit_declare_more(struct kit_reply *reply, const char *format, ...) PRINTF_LIKE(2, 3);

/* False when this frame is the last that may be reported. */
bool kit_frame(struct kit_reply *reply, uint64_t pc, enum frame_method method);

/* If it declares `interrupted`: the latest frame's pc is that of an instruction yet to run. */
void kit_interrupted(struct kit_reply *reply);

/* A known register of the latest frame; sp is one. */
void kit_register(struct kit_reply *reply, int dwarf, uint64_t value);

/*
 * Where a sample wants it, the kit reports the CPU time of `unwind`. An adapter that does much else
 * there brackets its unwinder's calls with these two; their times add up.
 */
void kit_time_start(struct kit_reply *reply);
void kit_time_stop(struct kit_reply *reply);

/* The same for an unwinder in another process, which has timed itself. 0 is "not known". */
void kit_time_add(struct kit_reply *reply, uint64_t nanoseconds);

/* DETAIL may be NULL, and must hold until `unwind` has returned and the next request begins. */
void kit_stop(struct kit_reply *reply, enum stop_reason reason, const char *detail);
