/* The gdb stub engine: single steps, with breakpoints where QEMU's stepping goes wrong. */
#include <inttypes.h>
#include <stdlib.h>

#include "generators/recorder/engine.h"
#include "generators/recorder/stub_guest.h"

/* The longest run from a load-linked to its store-conditional that is treated as one sequence. */
enum {
	MAX_ATOMIC_STEPS = 32,
	GDB_SIGTRAP = 5
};

struct session {
	struct engine_run *run;
	struct stub stub;
	struct stub_guest guest;
	struct fc_error *err;
	bool writer_failed;
	char *atomic_start; /* the `g` reply at the latest load-linked */
	unsigned atomic_steps;
};

static void feed_writer(void *context, const uint8_t *record, size_t size)
{
	struct session *session = context;

	if (!session->writer_failed)
		session->writer_failed =
			!writer_feed(session->run->writer, record, size, session->err);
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

static void run_to(struct stub *stub, uint64_t address)
{
	stub_request(stub, "Z0,%" PRIx64 ",1", address);
	g_autofree char *stop = g_strdup(stub_request(stub, "c"));

	if (*stop == 'T')
		stub_request(stub, "z0,%" PRIx64 ",1", address);
	g_string_assign(stub->reply, stop);
}

/* Runs one instruction, leaving the stop reply in the stub. */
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
		/* Stepping has lost the reservation, so the whole sequence runs again at full
		 * speed. */
		stub_request(stub, "G%s", session->atomic_start);
		g_clear_pointer(&session->atomic_start, g_free);
		run_to(stub, block->last_pc + block->last.size);
	} else if (kind == INSN_SYSCALL) {
		/* A step would run the following instruction too. */
		run_to(stub, block->last_pc + block->last.size);
	} else {
		stub_request(stub, "s");
	}
}

/* The signal in a stop reply, in gdb's numbering; 0 if the guest has ended. */
static int stop_signal(const struct stub *stub)
{
	const char *reply = stub->reply->str;

	return stub->reply->len >= 3 && (*reply == 'T' || *reply == 'S')
		       ? g_ascii_xdigit_value(reply[1]) * 16 + g_ascii_xdigit_value(reply[2])
		       : 0;
}

static bool follow(struct session *session, struct tracer *tracer, struct traced_thread *thread,
		   uint64_t pc)
{
	struct stub *stub = &session->stub;

	for (;; pc = stub_guest_refresh(&session->guest)) {
		struct block *block =
			tracer_block(tracer, &pc, 1, stub_guest_read_code, &session->guest);

		if (traced_thread_enter(thread, block) == BLOCK_STOP)
			return true;
		if (session->writer_failed)
			return false;
		if (session->guest.unreadable)
			return error_set(
				session->err,
				"QEMU's stub did not give register %s; use --engine plugin",
				session->guest.unreadable);
		/* A trap instruction stops as a step does. Only running on tells it from a loop in
		 * place. */
		const bool stuck = session->guest.unchanged && block->last.kind != INSN_SYSCALL;

		stub->give_up_at = session->run->deadline
					   ? session->run->deadline + ENGINE_GRACE_MICROSECONDS
					   : 0;
		if (stuck)
			stub_request(stub, "c");
		else
			step(session, block);
		stub->give_up_at = 0;
		if (session->run->deadline && g_get_monotonic_time() > session->run->deadline)
			session->run->counts->out_of_time = true;
		int signal = stop_signal(stub);

		if (signal && (signal != GDB_SIGTRAP || stuck)) {
			stub_request(stub, "vCont;S%02x", signal);
			if (stop_signal(stub))
				return error_set(session->err,
						 "the program handles a signal, which the gdb "
						 "engine cannot follow");
		}
		if (!stop_signal(stub))
			return true;
		if (block->last.kind == INSN_SYSCALL)
			tracer_memory_changed(tracer, 0, UINT64_MAX);
	}
}

static bool trace(struct session *session)
{
	struct engine_run *run = session->run;
	struct host_view host = {.pid = run->qemu.pid};
	struct buffer description = {0};

	/* Until this has been read, `p` is refused, and `g` has another layout or crashes QEMU. */
	stub_read_object(&session->stub, "features", "target.xml", &description);
	buffer_deinit(&description);
	if (!find_guest_base(session, &host))
		return false;
	struct encoder *encoder = encoder_create(feed_writer, session);
	struct tracer *tracer = tracer_create(
		run->launch->machine, host, &run->launch->options->settings, encoder, run->counts);
	const uint64_t pc = stub_guest_refresh(&session->guest);
	struct traced_thread *thread = traced_thread_create(tracer, &session->guest.guest);
	bool followed = follow(session, tracer, thread, pc);

	traced_thread_destroy(thread);
	tracer_destroy(tracer);
	encoder_destroy(encoder);
	return followed && !session->writer_failed;
}

enum engine_outcome stub_engine_run(struct engine_run *run, struct fc_error *err)
{
	struct session session = {.run = run, .err = err};

	stub_guest_init(&session.guest, &session.stub, run->launch->machine);
	bool done =
		stub_init(&session.stub, err) &&
		launch_start(run->launch, (const char *[]){"-g", session.stub.socket_path, NULL},
			     &(struct child_options){0}, &run->qemu, err) &&
		stub_connect(&session.stub, &run->qemu, err) && trace(&session);

	if (!done || run->counts->out_of_time || run->counts->out_of_instructions)
		child_kill(&run->qemu);
	g_free(session.atomic_start);
	stub_guest_deinit(&session.guest);
	stub_deinit(&session.stub);
	child_wait(&run->qemu, -1);
	return done ? ENGINE_DONE : ENGINE_FAILED;
}
