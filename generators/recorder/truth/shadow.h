/*
 * One thread's real call stack, from its calls and returns alone: no CFI is read here. Every return
 * is compared with the frame it pops. After a transfer that nothing explains the truth is partial:
 * only frames that are entered from then on are known, until a return to a known frame.
 *
 * shadow.c follows calls and returns, crossings.c calls on other stacks, guesses.c calls by
 * jumping, switches.c the other ways to leave a frame, and signals.c the kernel's.
 * snapshot.c makes samples.
 *
 * Those files only propose frames, which are known while the machine agrees. saved.c holds them
 * against the stack. What a transfer leaves open is a conjecture until a return settles it, and
 * samples that execution refutes are voided.
 */
#pragma once

#include <stdatomic.h>

#include "generators/recorder/truth/codemap.h"
#include "generators/recorder/truth/guest.h"
#include "generators/recorder/truth/strand.h"

enum {
	/* The first function on a new stack may be given a save area and arguments above its sp. */
	FIRST_FRAME_REACH = 256,
	MOST_ARGUMENT_BYTES = 256,
	/* Below any usable stack's size (2048 at the least), so sp that moves less stays on one. */
	STACKS_APART = 1024,
	/* On a stack whose end is unknown, a drop of over a guard page may have left it. */
	LARGE_FRAME = 4096,
	/* An exception may travel in two preserved registers, as on s390x. */
	EXCEPTION_REGISTERS = 2,
};

/* In place of a depth. */
static const size_t NOWHERE = SIZE_MAX;

/* What the threads of one guest share. */
struct shadow_context {
	const struct machine *machine;
	struct host_view host;
	struct regset preserved, sampled, vectors;
	int link;		/* the link register's index, or -1 */
	atomic_uint generation; /* rises when code is unmapped, or is due for another sample */
	GMutex lock;		/* guards what follows */
	struct encoder *encoder;
	struct codemap codemap;
	struct resampling *resampling;
	GHashTable *reported_violations;
	GHashTable *sites;	/* struct site, by address */
	GHashTable *code_pages; /* the numbers of the pages in which code has run */
	GHashTable *departures; /* see crossings.c */
	GHashTable *switchers;	/* see abandoned.c */
	GTree *suspended;	/* the strands that no thread runs, by their innermost frame's sp */
	GTree *mmaps;		/* see memory.c */
	GArray *maps;		/* the host's, as last read; NULL once memory has been unmapped */
};

struct shadow {
	struct shadow_context *context;
	struct guest *guest;
	uint32_t tid;
	struct strand strand;
	unsigned crossings;    /* how many of the strand's frames cross */
	bool kernel_switches;  /* the system call under way loads another context */
	uint64_t next_sample;  /* above the number of each of this thread's samples */
	uint64_t settled;      /* `next_sample` at the latest call, return or system call */
	uint64_t intact_until; /* `settled` at the latest sample that had all return addresses */
	uint64_t sampled_link, link_since; /* its value in the latest sample, and from which on */
	struct clues clues;
	GHashTable *history;	       /* see overwrites.c */
	struct regs at_return;	       /* room for violations_check() */
	uint64_t changed_by[MAX_REGS]; /* the latest return that left each register changed */
};

void shadow_context_init(struct shadow_context *context, const struct machine *machine,
			 struct host_view host, struct encoder *encoder);
void shadow_context_deinit(struct shadow_context *context);

/* At the thread's first instruction. */
void shadow_init(struct shadow *shadow, struct shadow_context *context, struct guest *guest,
		 uint32_t tid);
void shadow_deinit(struct shadow *shadow);

/*
 * Accounts for the transfer that ended FROM and led to TO. True if it was a call. *DELAYED is set
 * only if a signal's handler has returned into the delay slot of that block.
 */
bool shadow_follow(struct shadow *shadow, const struct block *from, struct site *to,
		   const struct block **delayed);

/* The same for a block that ended in no call, return or indirect jump, and did not run on. */
void shadow_follow_plain(struct shadow *shadow, const struct block *from, struct site *to);

/* How far sp is from where it was when the innermost frame was called. */
uint32_t shadow_frame_size(struct shadow *shadow);

/* Records the thread's state before the instruction at PC. The caller holds the lock. */
enum truth shadow_sample(struct shadow *shadow, uint64_t pc);

/* The rest is for the files named above. */

static inline uint64_t address_distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static inline uint64_t shadow_reg(struct shadow *shadow, int index)
{
	struct regs regs;

	regs.known = (struct regset){0};
	regs.value[index] = 0;
	shadow->guest->read_regs(shadow->guest, regset_of(index), &regs);
	return regs.value[index];
}

/* Where the function that has just been entered would return to; 0 if that cannot be read. */
uint64_t shadow_return_address(struct shadow *shadow, uint64_t sp);

/* Whether ADDRESS is in a module's code, or a page that has run. The caller holds the lock. */
static inline bool shadow_may_be_code(const struct shadow_context *context, uint64_t address)
{
	if (codemap_is_in_module(&context->codemap, address))
		return !codemap_is_beside_text(&context->codemap, address);
	return g_hash_table_contains(context->code_pages, &(uint64_t){address / GUEST_PAGE_SIZE});
}

/* After FRAME has been added for a call, by whatever means, of the function at ENTRY. */
void shadow_note_callee(struct shadow *shadow, struct shadow_frame *frame, struct site *entry);

/* Adds the frame of a caller that the current function, entered at CALLEE_PC, would return to. */
struct shadow_frame *shadow_push_caller(struct shadow *shadow, uint64_t pc, uint64_t sp,
					uint64_t callee_pc);

/* Follows the return, by the end of FROM, to the innermost frame. */
void shadow_return(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp);

/* Drops the innermost frame, and settles any conjecture of it. */
void shadow_pop(struct shadow *shadow, enum conjecture_outcome outcome);

static inline bool shadow_knows_nothing(const struct shadow *shadow)
{
	return shadow->strand.partial && !shadow->strand.depth;
}

/* Whether a sample now would have no truth, unless a conjecture is confirmed. */
static inline bool shadow_is_blind(const struct shadow *shadow)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	return frame ? frame->recorded.conjecture != SURE : shadow->strand.partial;
}

/* Takes the truth from the thread's samples from FIRST on, and gives them TRUTH as the reason. */
void shadow_amend(struct shadow *shadow, uint64_t first, enum truth truth);

/* The same, for a caller that holds the lock. The function that returns to CAUSE caused it. */
void shadow_amend_under_lock(struct shadow *shadow, const struct shadow_frame *cause,
			     uint64_t first, enum truth truth);

/* Suspends the thread's frames, and goes on with none. */
void shadow_lose_truth(struct shadow *shadow);

/* Start-up code pops its arguments, and so raises the top. */
void shadow_raise_stack_top(struct shadow *shadow, uint64_t sp);
