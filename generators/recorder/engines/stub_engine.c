/* The gdb stub engine: single steps, with breakpoints where QEMU's stepping goes wrong. */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "arch/signal.h"
#include "generators/recorder/engines/qemu_launch.h"
#include "generators/recorder/engines/stub_canaries.h"
#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/syscalls.h"
#include "generators/recorder/truth/vdso.h"

/* The longest run from a load-linked to its store-conditional that is treated as one sequence. */
enum {
	MAX_ATOMIC_STEPS = 32,
	GDB_SIGTRAP = 5
};

struct session {
	struct engine_run *run;
	const struct qemu_launch *qemu;
	struct stub stub;
	struct stub_guest guest;
	struct fc_error *err;
	struct traced_thread *thread;
	struct syscall call; /* the latest */
	bool writer_failed;
	struct buffer answer;
	char *atomic_start; /* the `g` reply at the latest load-linked */
	unsigned atomic_steps;
};

static void feed_writer(void *context, const uint8_t *record, size_t size)
{
	struct session *session = context;

	if (!session->writer_failed)
		session->writer_failed =
			!writer_feed(session->run->writer, record, size, session->err);
	if (writer_limit(session->run->writer))
		session->run->counts->out_of_time = true;
}

static struct cursor ask_finder(void *context, const struct inquiry *inquiry, const void *data,
				size_t size)
{
	struct session *session = context;

	session->answer.size = 0;
	if (!session->writer_failed)
		session->writer_failed = !finder_answer(session->run->finder, inquiry,
							cursor_over(data, size, false),
							&session->answer, session->err);
	return cursor_over(session->answer.bytes, session->answer.size, false);
}

static uint64_t entry_point(struct session *session)
{
	const struct arch *arch = session->guest.machine->arch;
	struct buffer auxv = {0};
	uint64_t entry = 0;

	stub_read_object(&session->stub, "auxv", "", &auxv);
	for (struct cursor c = cursor_over(auxv.bytes, auxv.size, arch->big_endian); c.left;) {
		uint64_t type = cursor_uint(&c, arch->word_size),
			 value = cursor_uint(&c, arch->word_size);

		if (type == AT_ENTRY)
			entry = value;
	}
	buffer_deinit(&auxv);
	return entry;
}

/* The program's first segment has a known address on both sides. */
static bool find_guest_base(struct session *session, struct host_view *host)
{
	const struct launch *launch = session->run->launch;
	const GElf_Phdr *segment = launch->image->segments;
	const GElf_Phdr *last = segment + launch->image->segment_count - 1;
	g_autofree char *path = realpath(launch->program, NULL);
	g_autoptr(GArray) maps = hostmaps_read(host);
	GElf_Ehdr header;

	while (segment < last && segment->p_type != PT_LOAD)
		segment++;
	gelf_getehdr(launch->image->elf, &header);
	uint64_t bias = header.e_type == ET_DYN ? entry_point(session) - header.e_entry : 0;

	for (guint i = 0; path && i < maps->len; i++) {
		const struct host_map *map = &g_array_index(maps, struct host_map, i);

		if (strcmp(map->path, path) == 0) {
			host->guest_base = map->start - map->offset + segment->p_offset -
					   (bias + segment->p_vaddr);
			return true;
		}
	}
	return error_set(session->err,
			 "%s is not among QEMU's mappings in /proc/%d/maps; --qemu must name QEMU "
			 "itself or exec it",
			 launch->program, host->pid);
}

/* Lets the guest run, and leaves the stop reply in the stub. */
static void resume(struct session *session, const char *request)
{
	const gint64 deadline = session->run->deadline;

	session->stub.give_up_at =
		deadline ? MAX(deadline, g_get_monotonic_time()) + ENGINE_GRACE_MICROSECONDS : 0;
	stub_request(&session->stub, "%s", request);
	session->stub.give_up_at = 0;
	if (deadline && g_get_monotonic_time() > deadline)
		session->run->counts->out_of_time = true;
}

static void run_to_any(struct session *session, const char *request, const uint64_t *addresses,
		       size_t count)
{
	struct stub *stub = &session->stub;

	for (size_t i = 0; i < count; i++)
		stub_request(stub, "Z0,%" PRIx64 ",1", addresses[i]);
	resume(session, request);
	g_autofree char *stop = g_strdup(stub->reply->str);

	for (size_t i = 0; *stop == 'T' && i < count; i++)
		stub_request(stub, "z0,%" PRIx64 ",1", addresses[i]);
	g_string_assign(stub->reply, stop);
}

static void run_to(struct session *session, uint64_t address)
{
	run_to_any(session, "c", &address, 1);
}

/* The signal in a stop reply, in gdb's numbering; 0 if the guest has ended. */
static int stop_signal(const struct stub *stub)
{
	const char *reply = stub->reply->str;

	return stub->reply->len >= 3 && (*reply == 'T' || *reply == 'S')
		       ? g_ascii_xdigit_value(reply[1]) * 16 + g_ascii_xdigit_value(reply[2])
		       : 0;
}

/* Runs one instruction that is no system call. */
static void step(struct session *session, const struct block *block)
{
	struct stub *stub = &session->stub;
	const enum insn_kind kind = block->last.kind;

	if (kind == INSN_LOAD_LINKED) {
		g_free(session->atomic_start);
		session->atomic_start = g_strdup(stub_request(stub, "g"));
		session->atomic_steps = 0;
	} else if (kind != INSN_STORE_CONDITIONAL &&
		   (kind != INSN_PLAIN || ++session->atomic_steps > MAX_ATOMIC_STEPS)) {
		g_clear_pointer(&session->atomic_start, g_free);
	}
	if (kind == INSN_STORE_CONDITIONAL && session->atomic_start) {
		/* Stepping has lost the reservation, so the sequence runs again at full speed. */
		stub_request(stub, "G%s", session->atomic_start);
		g_clear_pointer(&session->atomic_start, g_free);
		run_to(session, block->last_pc + block->last.size);
	} else {
		resume(session, "s");
	}
}

/* Its number is -1 on a target that does not say which registers a system call takes. */
static struct syscall read_syscall(struct stub_guest *guest, const struct insn *insn)
{
	const struct syscall_numbers *numbers = &guest->machine->syscalls;
	struct syscall call = {-1};

	if (!numbers->clone)
		return call;
	call.number = insn->syscall_number
			      ? insn->syscall_number
			      : (int64_t)stub_guest_reg(guest, numbers->number_register);
	for (size_t i = 0; i < ARRAY_LEN(call.arguments); i++)
		call.arguments[i] = stub_guest_reg(guest, numbers->argument_registers[i]);
	return call;
}

static bool can_follow(struct session *session, const struct insn *insn, const struct syscall *call)
{
	const struct syscall_numbers *numbers = &session->guest.machine->syscalls;
	const uint64_t *arguments = call->arguments;

	/* When two threads stop at once, the stub's replies get out of step. */
	if (syscall_is(call, numbers->clone) &&
	    arguments[numbers->clone_flags_second] & CLONE_THREAD)
		return error_set(session->err, "the program starts a thread, and the gdb engine "
					       "cannot follow two at once; use --engine plugin");
	/* The stub can only run to a breakpoint, and nothing says where this call will return. */
	if (syscall_is(call, numbers->switch_context) && (arguments[1] || insn->syscall_number))
		return error_set(session->err, "the kernel switches the program's context, which "
					       "the gdb engine cannot follow; use --engine plugin");
	const bool names_thread = syscall_is(call, numbers->tgkill);

	if ((names_thread || syscall_is(call, numbers->kill) || syscall_is(call, numbers->tkill)) &&
	    (int)arguments[1 + names_thread] == SIGTRAP &&
	    ((pid_t)arguments[0] == session->guest.pid || (pid_t)arguments[0] <= 0))
		return error_set(session->err,
				 "the program sends itself SIGTRAP, which the gdb engine cannot "
				 "tell from its own stops; use --engine plugin");
	return true;
}

/* Where the system call that ends BLOCK will return to: in a trampoline, the interrupted pc. */
static bool find_destination(struct session *session, const struct block *block, uint64_t *pc)
{
	const struct arch *arch = session->guest.machine->arch;
	struct shadow *shadow = &session->thread->shadow;
	struct memory memory = {shadow};
	struct regs regs = {.value[REG_PC] = block->last_pc + block->last.size};
	uint64_t entry_sp;
	const struct signal_frame *frame =
		session->thread->tracer->handlers->len
			? signal_frame_at(arch, block->last_pc, shadow_reg(shadow, REG_SP),
					  memory_read, &memory, &entry_sp)
			: NULL;

	if (frame)
		signal_frame_read(arch, frame, entry_sp, memory_read, &memory, &regs);
	*pc = regs.value[REG_PC];
	/* The guest would run on to its end, unseen. */
	return !frame || regset_has(regs.known, REG_PC) ||
	       error_set(session->err,
			 "a signal frame has a layout that framecheck does not know, "
			 "so the gdb engine cannot follow its return; use --engine plugin");
}

/* Returns the stop's signal, or -1 on an error. A step would run the next instruction too. */
static int run_syscall(struct session *session, const struct block *block)
{
	const struct syscall call = read_syscall(&session->guest, &block->last);
	uint64_t destination;

	if (!can_follow(session, &block->last, &call) ||
	    !find_destination(session, block, &destination))
		return -1;
	g_clear_pointer(&session->atomic_start, g_free);
	syscall_begin(session->thread, &call);
	run_to(session, destination);
	session->call = call;
	return stop_signal(&session->stub);
}

/* At the stop after a system call. */
static void finish_syscall(struct session *session)
{
	const struct syscall_numbers *numbers = &session->guest.machine->syscalls;
	const struct syscall *call = &session->call;
	const uint64_t result =
		call->number < 0 ? 0 : stub_guest_reg(&session->guest, numbers->result_register);

	if ((syscall_is(call, numbers->clone) || syscall_is(call, numbers->fork) ||
	     syscall_is(call, numbers->vfork)) &&
	    (int32_t)result > 0)
		session->run->counts->forks++;
	syscall_end(session->thread, call, result);
	if (call->number < 0)
		tracer_memory_changed(session->thread->tracer, 0, UINT64_MAX);
}

/*
 * Delivers SIGNAL, and those that come before a handler runs. A step would run the handler's first
 * instruction, so the guest runs to any handler or, if it ignores the signal, to where it is.
 */
static int deliver(struct session *session, int signal)
{
	const struct machine *machine = session->guest.machine;
	g_autoptr(GArray) stops = g_array_copy(session->thread->tracer->handlers);
	char request[8];

	g_clear_pointer(&session->atomic_start, g_free);
	if (!machine->syscalls.clone || (stops->len && !signal_abi_of(machine->arch))) {
		stub_request(&session->stub, "vCont;S%02x", signal);
		if (!stop_signal(&session->stub))
			return 0;
		error_format(session->err,
			     "the program handles a signal, which the gdb engine cannot follow on "
			     "%s; use --engine plugin",
			     machine->arch->name);
		return -1;
	}
	do {
		const uint64_t pc = stub_guest_refresh(&session->guest);

		g_array_set_size(stops, session->thread->tracer->handlers->len);
		g_array_append_val(stops, pc);
		g_snprintf(request, sizeof(request), "C%02x", signal);
		run_to_any(session, request, (const uint64_t *)(void *)stops->data, stops->len);
		signal = stop_signal(&session->stub);
	} while (signal && signal != GDB_SIGTRAP);
	return signal;
}

/* Runs BLOCK's instruction. Returns 0 if the guest has ended, and -1 on an error. */
static int advance(struct session *session, const struct block *block, bool *signalled)
{
	/*
	 * A trap instruction stops as a step does. Only running on tells it
	 * from a loop in place.
	 */
	const bool stuck =
		session->guest.unchanged && !*signalled && block->last.kind != INSN_SYSCALL;
	int signal;

	if (block->last.kind == INSN_SYSCALL) {
		signal = run_syscall(session, block);
	} else {
		if (stuck)
			resume(session, "c");
		else
			step(session, block);
		signal = stop_signal(&session->stub);
	}
	*signalled =
		signal > 0 && (signal != GDB_SIGTRAP || stuck || block->last.kind == INSN_TRAP);
	return *signalled ? deliver(session, signal) : signal;
}

static bool follow(struct session *session, uint64_t pc)
{
	struct stub_guest *guest = &session->guest;
	const struct record_options *options = session->run->launch->options;
	const struct block *entered = NULL;
	AUTO(stub_canaries)
	canaries = options->canaries ? stub_canaries_create(options, guest, session->thread) : NULL;

	for (bool signalled = false;; pc = stub_guest_refresh(guest)) {
		if (entered && entered->last.kind == INSN_SYSCALL)
			finish_syscall(session);
		struct block *block =
			tracer_block(session->thread->tracer, &pc, 1, stub_guest_read_code, guest);
		/* An ignored signal can stop the guest before the instruction has run. */
		const bool still_due = signalled && block == entered && guest->unchanged;

		if (!still_due && canaries)
			stub_canaries_arrive(canaries, block);
		if (!still_due && traced_thread_enter(session->thread, block) == BLOCK_STOP)
			return true;
		entered = block;
		if (session->writer_failed)
			return false;
		if (guest->unreadable)
			return error_set(
				session->err,
				"QEMU's stub did not give or take register %s; use --engine plugin",
				guest->unreadable);
		const int outcome = advance(session, block, &signalled);

		if (outcome <= 0)
			return outcome == 0;
	}
}

static bool trace(struct session *session)
{
	struct engine_run *run = session->run;
	struct host_view host = {
		.pid = run->process.pid, .ask = ask_finder, .ask_context = session};

	description_read(&session->stub, run->launch->machine, session->guest.places);
	if (!find_guest_base(session, &host))
		return false;
	struct encoder *encoder = encoder_create(feed_writer, session);
	struct tracer *tracer = tracer_create(
		run->launch->machine, host, &run->launch->options->settings, encoder, run->counts);
	const uint64_t pc = stub_guest_refresh(&session->guest);

	session->guest.pid = host.pid;
	session->thread = traced_thread_create(tracer, &session->guest.guest);
	vdso_announce(&session->thread->shadow, session->qemu->vdso_path);
	bool followed = follow(session, pc);

	traced_thread_destroy(session->thread);
	tracer_destroy(tracer);
	encoder_destroy(encoder);
	return followed && !session->writer_failed;
}

static enum engine_outcome follow_by_stub(struct engine_run *run, const struct qemu_launch *qemu,
					  struct fc_error *err)
{
	struct session session = {.run = run, .qemu = qemu, .err = err};

	stub_guest_init(&session.guest, &session.stub, run->launch->machine);
	bool done = stub_init(&session.stub, err) &&
		    qemu_launch_start(qemu, (const char *[]){"-g", session.stub.socket_path, NULL},
				      &(struct child_options){0}, &run->process, err) &&
		    stub_connect(&session.stub, &run->process, err) && trace(&session);

	if (!done || run->counts->out_of_time || run->counts->out_of_instructions)
		child_kill(&run->process);
	g_free(session.atomic_start);
	buffer_deinit(&session.answer);
	stub_guest_deinit(&session.guest);
	stub_deinit(&session.stub);
	child_wait(&run->process, -1);
	return done ? ENGINE_DONE : ENGINE_FAILED;
}

static enum engine_outcome run_guest(struct engine_run *run, struct fc_error *err)
{
	return qemu_run(run, follow_by_stub, err);
}

const struct engine stub_engine = {
	.name = "gdb", .tool_property = "qemu", .examine = qemu_examine, .run = run_guest};
